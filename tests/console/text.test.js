import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { PHONE, sees, until, visit } from "./browser.js";
import { consoleTest } from "./support.js";

const MARKUP = `<img src=x onerror=alert(1)><marquee>"'&amp;`;
const HIDDEN = "\u202e\u200b\u2066\u001b\u{e0041}";
const SPELT = "U+202E U+200B U+2066 U+001B U+E0041";

/** A value that says which field it is in. */
const hostile = (field) => `${field}${MARKUP}${HIDDEN}.`;

/** Opens everything that opens, and gives the page's text once it is found harmless. */
async function examine(page, hash) {
  await visit(page, hash);
  await until(page, async () => {
    const closed = document.querySelectorAll("details:not([open])");
    closed.forEach((details) => (details.open = true));
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return !closed.length;
  });
  const found = await page.evaluate(() => {
    const elements = [...document.body.querySelectorAll("*")];
    return {
      text: document.title + document.body.textContent,
      attributes: elements.flatMap((own) => [...own.attributes].map(({ value }) => value)).join(),
      injected: document.querySelectorAll("marquee, img[src=x], [onerror]").length,
      isTooWide: document.documentElement.scrollWidth > document.documentElement.clientWidth,
    };
  });
  assert.equal(found.injected, 0, hash);
  assert.ok(!found.isTooWide, `${hash} is too wide`);
  for (const character of HIDDEN) {
    assert.ok(!(found.text + found.attributes).includes(character), `${hash} hides a character`);
  }
  return found.text;
}

consoleTest(
  "markup and hidden characters are shown as text, in every field on every page",
  async ({ server, page }) => {
    const run = hostile("run/%2f?#");
    const origin = { run, environment: hostile("environment"), cwd: `/${hostile("cwd")}` };
    const tool = hostile("mcp__outside__tool");
    const args = { [hostile("name")]: hostile("value"), list: [{ deep: hostile("nested") }] };
    await server.send({ event: "prompt", text: hostile("prompt"), ...origin });
    const result = { confidence: 0.1, topic: hostile("result") };
    await server.perform(
      "classify",
      args,
      { result, cost: 1 },
      { ...origin, call: hostile("call") },
    );
    await server.perform("find_order", {}, { error: hostile("error") }, origin);
    await server.send({ event: "checkpoint", state: hostile("state"), ...origin });
    await server.send({ event: "notification", text: hostile("notice"), ...origin });
    await server.propose("issue_refund", { amount: hostile("fault") }, origin);
    for (let tries = 0; tries < 6; tries++) await server.propose("export_customers", {}, origin);
    const child = hostile("child");
    await server.propose("find_order", {}, { run: child, parent: run });
    const { ticket } = await server.propose(tool, args, origin);
    const decided = (await server.propose(tool, {}, origin)).ticket;
    await server.api(`tickets/${decided}/reject`, { note: hostile("note") });
    server.git("init");
    writeFileSync(join(server.project, hostile("file")), "unsaved");
    const loss = server.shell(`git clean -fd # ${hostile("command")}`, "r2").ticket;
    await server.api("halts", { actor: "halted<marquee>" });
    await sees(page, "halted<marquee>");

    const steps = ["prompt", "result", "error", "notice", "call", "environment"];
    const expected = {
      tickets: ["tool", "value", "environment", "command"],
      "tickets?status=all": ["tool", "value", "command"],
      [`tickets/${ticket}`]: ["tool", "name", "value", "nested", "cwd", "?#", ...steps],
      [`tickets/${decided}`]: ["note"],
      [`tickets/${loss}`]: ["command", "file"],
      runs: ["?#", "child"],
      [`runs/${encodeURIComponent(run)}`]: ["?#", "tool", "state", "note", ...steps],
      [`runs/${encodeURIComponent(child)}`]: ["child", "?#"],
      log: ["?#", "tool", "name", "value", "cwd", "state", "note", "command", "fault", ...steps],
      [`log?run=${encodeURIComponent(run)}`]: steps,
      review: ["name", "value", "nested", "result", "?#"],
      charts: [],
      report: ["tool", "?#"],
    };
    for (const [address, fields] of Object.entries(expected)) {
      const text = await examine(page, `#/${address}`);
      for (const field of fields) {
        // Within JSON, the quote and the control character have escapes of their own.
        const json = `${JSON.stringify(field + MARKUP).slice(1, -1)}U+202E U+200B U+2066\\u001bU+E0041.`;
        const isShown = text.includes(`${field}${MARKUP}${SPELT}.`) || text.includes(json);
        assert.ok(isShown, `${address} does not show ${field}`);
      }
    }
  },
  { device: PHONE },
);

consoleTest("what could mislead the eye is marked, and ordinary text is not", async (given) => {
  const { server, page } = given;
  const cases = [
    ["Grüße, 日本語, हिन्दी, Tiếng Việt, שלום 👍", "Grüße, 日本語, हिन्दी, Tiếng Việt, שלום 👍"],
    ["two\n\tlines", "two\n\tlines"],
    ["rm\u00a0-rf", "rmU+00A0-rf"],
    ["safe\rrm", "safe\\rrm"],
    ["a\u3164\u2800\ufe0f\u00ad\u2028\u0000b", "aU+3164 U+2800 U+FE0F U+00AD U+2028 U+0000b"],
    [`ls${" ".repeat(500)}; rm`, "lsU+0020×500; rm"],
    [`e${"\u0301".repeat(60)}`, `e${"\u0301".repeat(4)}U+0301×56`],
  ];
  const args = Object.fromEntries(cases.map(([text], index) => [`a${index}`, text]));
  await visit(page, `#/tickets/${(await server.propose("send_email", args)).ticket}`);
  const shown = await page.locator(".values dd").allTextContents();
  assert.deepEqual(
    shown,
    cases.map(([, text]) => text),
  );
});

consoleTest("right-to-left letters cannot reorder a command", async ({ server, page }) => {
  const command = "mv \u05d0 \u05d1";
  await visit(page, `#/tickets/${(await server.propose("send_email", { command })).ticket}`);
  const [source, target] = await page.locator(".values .text").evaluate(({ firstChild }) => {
    return [3, 5].map((index) => {
      const range = new Range();
      range.setStart(firstChild, index);
      range.setEnd(firstChild, index + 1);
      return range.getBoundingClientRect().x;
    });
  });
  assert.ok(source < target);
});
