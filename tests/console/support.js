/** Tests that each get a server and a signed-in page of their own. */

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { PATIENCE_MS, launch, loaded, newPage, signIn } from "./browser.js";
import { Server } from "./server.js";

const browser = await launch();
after(() => browser.close());

/**
 * A script error, or anything that the content policy had to block, fails the test.
 * `as` is the approver who is signed in, or `null`.
 */
export function consoleTest(name, body, { as = "finance", device } = {}) {
  test(name, { timeout: 3 * PATIENCE_MS }, async (t) => {
    const errors = [];
    const server = await new Server().start();
    t.after(() => server.remove());
    const page = await newPage(browser, errors, device);
    t.after(() => page.context().close());
    if (as) {
      await page.goto(server.url);
      await signIn(page, server.token("approver", as));
      await loaded(page);
    }
    await body({ server, page, errors, t });
    assert.deepEqual(errors, []);
  });
}
