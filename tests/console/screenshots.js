/** `node screenshots.js FOLDER`: every page, at phone and desk width, in both themes. */

import assert from "node:assert/strict";
import { join } from "node:path";

import { DESK, PHONE, launch, newPage, signIn, visit } from "./browser.js";
import { playScene } from "./scene.js";
import { Server } from "./server.js";

const folder = process.argv[2];
assert.ok(folder, "name a folder for the pictures");
const errors = [];
const browser = await launch();
const server = await new Server().start();
try {
  const { pages } = await playScene(server);
  for (const [width, device] of Object.entries({ phone: PHONE, desk: DESK })) {
    const page = await newPage(browser, errors, device);
    await page.goto(server.url);
    await signIn(page, server.token("approver", "finance"));
    for (const [index, hash] of pages.entries()) {
      await visit(page, hash);
      for (const colorScheme of ["light", "dark"]) {
        await page.emulateMedia({ colorScheme });
        const name = `${width}-${colorScheme}-${index}-${/\w+/.exec(hash)}.png`;
        await page.screenshot({ path: join(folder, name), fullPage: true });
      }
    }
  }
} finally {
  await browser.close();
  await server.remove();
}
assert.deepEqual(errors, []);
