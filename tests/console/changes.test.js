import assert from "node:assert/strict";

import axe from "axe-core";

import { PHONE, sees, visit } from "./browser.js";
import { consoleTest } from "./support.js";

const change = (path, more) => ({ path, change: "modified", lost: false, kept: true, ...more });
const gone = (path, kept = true) => change(path, { change: "deleted", lost: true, kept });
const many = (length, make) => Array.from({ length }, (_, at) => make(`src/file-${at}.js`));
const flat = (texts) => texts.map((text) => text.replace(/\s+/g, " "));

/** Shows the run of an action that made `changes`, and gives the row of its effect. */
async function effectRow({ server, page }, changes) {
  await server.perform("run_tests", {}, { result: "12 passed", changes });
  await visit(page, "#/runs/r1");
  return page.locator(".timeline .record").last();
}

consoleTest("a timeline names what an action lost, and lists that first", async (given) => {
  const row = await effectRow(given, [
    change("notes.md", { change: "created" }),
    change("model.bin", { kept: false }),
    gone("data/dev.db"),
    gone("video.mp4", false),
  ]);
  assert.deepEqual(await row.locator(".changed > *").allInnerTexts(), [
    "Lost 2 files",
    "No copy of 1",
    "data/dev.db, video.mp4",
    "4 files changed",
  ]);
  await row.locator("summary").click();
  await sees(row, "notes.md");
  assert.deepEqual(flat(await row.locator(".changes li").allInnerTexts()), [
    "Deleted video.mp4 Lost, no copy",
    "Deleted data/dev.db Lost, copy kept",
    "Modified model.bin No copy",
    "Created notes.md",
  ]);
  await given.page.evaluate(axe.source);
  const { violations } = await given.page.evaluate(() => window.axe.run({ preload: false }));
  assert.deepEqual(violations, []);
});

consoleTest("an action that changed nothing has no line about files", async (given) => {
  const row = await effectRow(given, []);
  await row.locator("summary").click();
  await sees(row, "As JSON");
  assert.equal(await row.locator(".changed, .changes").count(), 0);
});

consoleTest("a long list of changes is folded, and counts the unlisted", async (given) => {
  const row = await effectRow(given, many(230, change));
  assert.equal(await row.locator(".changed").innerText(), "230 files changed");
  await row.locator("summary").click();
  await sees(row, "The record leaves out 30 more files.");
  assert.equal(await row.locator(".changes li").count(), 10);
  await row.getByText("The other 190").click();
  await sees(row, "src/file-199.js");
  assert.equal(await row.locator(".changes li").count(), 200);
});

consoleTest("a count of losses that the record cuts short says so", async (given) => {
  await sees(await effectRow(given, many(230, gone)), "Lost at least 200 files");
});

consoleTest(
  "a changed path is shown as text, and fits a phone",
  async (given) => {
    const markup = "<img src=x onerror=alert(1)>";
    const row = await effectRow(given, [gone(`${markup}\u202e\n${"long".repeat(200)}`)]);
    await row.locator("summary").click();
    await sees(row.locator(".changes"), markup);
    await sees(row.locator(".changes"), "U+202E");
    assert.equal(await row.locator("img").count(), 0);
    assert.ok(!(await row.textContent()).includes("\u202e"));
    const overflow = () => {
      return document.documentElement.scrollWidth - document.documentElement.clientWidth;
    };
    assert.equal(await given.page.evaluate(overflow), 0);
  },
  { device: PHONE },
);
