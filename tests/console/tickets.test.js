import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { PHONE, hasFocus, loaded, press, sees, until, visit } from "./browser.js";
import { consoleTest } from "./support.js";

const phone = { device: PHONE };
const refund = { order_id: "A-1", amount: 600 };

consoleTest(
  "on a phone, the first screen says what is at stake, and a tap approves",
  async ({ server, page }) => {
    await server.send({ event: "prompt", run: "r1", text: "Answer the complaint" });
    await server.perform("read_inbox", {}, { result: "Refund me" });
    const id = await server.refund("A-1");
    await server.perform("find_order", {}, { result: "came later" });
    await page.getByRole("link", { name: /issue_refund.*A-1/ }).tap();
    await sees(page, "Answer the complaint");

    const texts = ["Cannot be undone", "read untrusted text", "A-1", "Refunds over 500", "Approve"];
    const bottoms = [];
    for (const text of texts) {
      const { y, height } = await page.getByText(text).first().boundingBox();
      bottoms.push(y + height);
    }
    bottoms.push((await page.getByRole("navigation", { name: "Pages" }).boundingBox()).y);
    assert.deepEqual(
      bottoms,
      bottoms.toSorted((a, b) => a - b),
    );
    assert.doesNotMatch(await page.innerText("main"), /came later/);

    await page.getByLabel("Note").fill("Seen the photos");
    await page.getByRole("button", { name: "Approve" }).tap();
    await sees(page, "Approved by finance");
    const ticket = await server.api(`tickets/${id}`);
    assert.deepEqual([ticket.decided_by, ticket.note], ["finance", "Seen the photos"]);
    assert.equal((await server.propose("issue_refund", refund)).code, "approved");
    await sees(page, "The action has gone ahead.");
  },
  phone,
);

consoleTest("a rejection needs a note, which reaches the agent", async ({ server, page }) => {
  const id = await server.refund("A-1");
  await visit(page, `#/tickets/${id}`);
  await page.getByLabel("Note").fill("  ");
  await press(page, "Reject");
  await sees(page, "A rejection needs a note.");
  assert.ok(await hasFocus(page.getByLabel("Note")));
  assert.equal((await server.api(`tickets/${id}`)).status, "open");

  await page.keyboard.type("Offer a voucher");
  await press(page, "Reject");
  await sees(page, "Rejected by finance");
  assert.match((await server.propose("issue_refund", refund)).reason, /Offer a voucher/);
});

consoleTest("an approval can be withdrawn until it is spent", async ({ server, page }) => {
  const id = await server.refund("A-1");
  await server.api(`tickets/${id}/approve`, {});
  await visit(page, `#/tickets/${id}`);
  await page.getByLabel("Note").fill("Wrong order");
  await press(page, "Withdraw");
  await sees(page, "Withdrawn by finance");
  await sees(page, "Was approved by finance");
  assert.match((await server.propose("issue_refund", refund)).reason, /withdrew.*Wrong order/);
  await press(page, "Approve");
  await sees(page, "The agent may now do this");
});

consoleTest("a Reject that comes after an approval overturns nothing", async ({ server, page }) => {
  const id = await server.refund("A-1");
  await visit(page, `#/tickets/${id}`);
  await page.getByLabel("Note").fill("No");
  await page.route("**/reject", async (route) => {
    await server.api(`tickets/${id}/approve`, { note: "Checked" });
    await route.continue();
  });
  await press(page, "Reject");
  await sees(page, "already approved (decided by finance)");
  assert.equal((await server.api(`tickets/${id}`)).note, "Checked");
});

consoleTest("a ticket names what would be lost, and who may decide", async ({ server, page }) => {
  server.git("init");
  writeFileSync(join(server.project, "notes.md"), "unsaved");
  await visit(page, `#/tickets/${server.shell("git clean -fd").ticket}`);
  assert.match(await page.innerText(".stakes"), /Destroys work[^]*notes\.md[^]*copy/i);
  await sees(page, "Any approver may decide.");

  const { ticket } = await server.propose("restart_service", {}, { run: "r2" });
  await visit(page, `#/tickets/${ticket}`);
  await sees(page, "on-call (operations) may decide. You cannot");
  assert.equal(await page.getByRole("button", { name: "Approve" }).count(), 0);

  await page.goto(`${server.url}/#/tickets/t_missing`);
  await sees(page, "There is no ticket t_missing.");
});

consoleTest("the keyboard alone works through the queue", async ({ server, page }) => {
  const ids = [await server.refund("A-1"), await server.refund("A-2"), await server.refund("A-3")];
  await sees(page, "3 waiting");
  const keys = async (...all) => {
    for (const key of all) await page.keyboard.press(key);
  };
  await keys("j", "j", "j", "k", "Enter");
  await sees(page, "A-2");
  await sees(page, "Next ticket");
  await keys("a");
  assert.ok(await hasFocus(page.getByRole("button", { name: "Approve" })));
  await keys("Enter");
  await until(page, () => document.activeElement.textContent === "Next ticket");
  await keys("Enter");
  await until(page, () => document.querySelector(".values")?.textContent.includes("A-3"));
  await keys("r");
  await page.keyboard.type("jar 2, no?");
  await keys("Tab", "Enter");
  await sees(page, "Rejected by finance");

  const found = await Promise.all(ids.map((id) => server.api(`tickets/${id}`)));
  assert.deepEqual(
    found.map((own) => [own.status, own.note]),
    [
      ["open", null],
      ["approved", null],
      ["rejected", "jar 2, no?"],
    ],
  );
  await keys("?");
  await sees(page.getByRole("dialog"), "Open the next ticket");
  await keys("Escape");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  await keys("4");
  await sees(page, "More filters");
  await keys("/");
  assert.ok(await hasFocus(page.getByRole("searchbox")));
});

consoleTest("the second half of a double click decides nothing", async ({ server, page }) => {
  const id = await server.refund("A-1");
  await visit(page, `#/tickets/${id}`);
  await page.getByRole("button", { name: "Approve" }).hover();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await press(page, "Reject");
  await sees(page, "A rejection needs a note.");
  assert.equal((await server.api(`tickets/${id}`)).status, "open");
});

consoleTest(
  "the queue updates live, and no row moves",
  async ({ server, page }) => {
    const first = await server.refund("A-1");
    await server.refund("A-2");
    await sees(page, "2 waiting");
    const row = page.getByRole("link", { name: /A-2/ });
    await row.focus();
    const place = await row.boundingBox();

    await server.api(`tickets/${first}/approve`, {});
    await server.refund("A-3");
    await server.api("halts", { actor: "other-bot" });
    await sees(page, "A-3");
    await sees(page.locator("li", { hasText: "A-1" }), "Settled");
    await sees(page, "The work of other-bot is halted");
    assert.deepEqual(await row.boundingBox(), place);
    assert.ok(await hasFocus(row));

    await press(page, "Clear the settled");
    assert.equal(await page.locator(".rows > li").count(), 2);
    await until(page, () => document.title.startsWith("(2) Tickets"));
  },
  phone,
);

consoleTest("another's decision leaves the note, the focus and the buttons", async (given) => {
  const { server, page } = given;
  const { ticket } = await server.propose("send_email", { to: "orders@example.com" });
  await visit(page, `#/tickets/${ticket}`);
  const [note, approve] = [page.getByLabel("Note"), page.getByRole("button", { name: "Approve" })];
  await note.pressSequentially("Half a thou");
  const place = await approve.boundingBox();

  await server.api(`tickets/${ticket}/reject`, { note: "Not today" }, "on-call");
  await sees(page, "Rejected by on-call");
  await page.keyboard.type("ght");
  assert.equal(await note.inputValue(), "Half a thought");
  assert.deepEqual(await approve.boundingBox(), place);
  assert.ok(await approve.isDisabled());
});

consoleTest(
  "a long queue comes in pages",
  async ({ server, page }) => {
    for (let order = 1; order <= 60; order++) await server.refund(`A-${order}`);
    await sees(page, "50 or more waiting");
    // A row that the keyboard reaches is never behind the menu.
    for (let row = 0; row < 20; row++) {
      await page.keyboard.press("j");
      const isInSight = await page.evaluate(() => {
        const { x, bottom } = document.activeElement.getBoundingClientRect();
        return document.activeElement.contains(document.elementFromPoint(x + 20, bottom - 10));
      });
      assert.ok(isInSight, `row ${row} is covered`);
    }
    await press(page, "Show more");
    await sees(page, "60 waiting");
    assert.match(await page.locator(".rows > li").last().innerText(), /A-60/);
  },
  phone,
);

consoleTest("arguments keep their digits and their types", async ({ server, page }) => {
  const args = '{"account":12345678901234567891,"amount":600,"code":"600","memo":"","x":"a "}';
  const event = `{"event":"before_action","run":"r1","tool":"issue_refund","args":${args}}`;
  await visit(page, `#/tickets/${(await server.send(event)).ticket}`);
  const shown = await page.locator(".values dd").allTextContents();
  assert.deepEqual(shown, ["12345678901234567891", "600", '"600"', '""', '"a "']);
});

consoleTest("a huge argument can be read to its end, and buries nothing", async (given) => {
  const { server, page } = given;
  const body = `${"A line of the attachment\u200b\n".repeat(150_000)}THE END`;
  const rows = Array.from({ length: 100_000 }, (_, row) => row);
  const args = { body, note: `top${"\n".repeat(900)}bottom`, rows, to: "orders@example.com" };
  await server.propose("send_email", args);
  await page.getByRole("link", { name: /send_email/ }).click();
  // The queue says this too, so it does not show that the ticket's page has come.
  await page.locator(".values dt").first().waitFor();
  await sees(page, "Cannot be recalled");
  await loaded(page);
  assert.deepEqual(await page.locator(".values dt").allInnerTexts(), [
    "note",
    "to",
    "body",
    "rows",
  ]);
  await sees(page, "\\n×900");
  assert.ok((await page.evaluate(() => document.querySelectorAll("*").length)) < 10_000);

  for (const [index, ending] of ["THE END", "99999"].entries()) {
    const box = page.locator(".scroller").nth(index);
    await box.scrollIntoViewIfNeeded();
    await box.evaluate((own) => own.scrollTo(0, own.scrollHeight));
    await sees(box, ending);
  }
  await press(page, "Approve");
  await sees(page, "Approved by finance");
});
