import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";

import { press, sees, signIn, visit } from "./browser.js";
import { consoleTest } from "./support.js";

const stranger = { as: null };

consoleTest(
  "the printed link signs in once, and leaves the address",
  async ({ server, page }) => {
    await page.goto(server.link);
    await sees(page, "Nothing is waiting");
    assert.doesNotMatch(page.url(), /code=/);
    await page.reload();
    await press(page, server.user);
    await press(page, "Sign out");
    await sees(page, "Token or sign-in link");

    await page.goto(server.link);
    await page.getByRole("alert").getByText(/\w/).waitFor();
    assert.equal(await page.getByRole("navigation").count(), 0);
  },
  stranger,
);

consoleTest(
  "a ticket's address survives a wrong token, and then a right one",
  async ({ server, page }) => {
    await page.goto(`${server.url}/#/tickets/${await server.refund("A-1")}`);
    await page.getByLabel("Token or sign-in link").fill("wrong");
    await press(page, "Sign in");
    await page.getByRole("alert").getByText(/token/i).waitFor();
    const token = server.token("approver", "finance");
    await signIn(page, token);
    await sees(page, "Call issue_refund");
    const kept = await page.evaluate(() => JSON.stringify([localStorage, sessionStorage]));
    assert.ok(!kept.includes(token));
    assert.equal(await page.evaluate(() => document.cookie), "");
  },
  stranger,
);

consoleTest(
  "a ticket's address survives signing in by the link, and other tabs follow",
  async ({ server, page }) => {
    await page.goto(`${server.url}/#/tickets/${await server.refund("A-1")}`);
    await sees(page, "Token or sign-in link");
    const other = await page.context().newPage();
    await other.goto(`${server.url}/#/runs`);
    await sees(other, "Token or sign-in link");
    await page.goto(server.link);
    await sees(page, "Call issue_refund");
    await sees(other, "Newest first");
  },
  stranger,
);

consoleTest("signing out ends the session on the server", async ({ server, page }) => {
  const [{ name, value }] = await page.context().cookies();
  const key = await page.evaluate(() => localStorage.getItem("seamgate-key"));
  const headers = { Cookie: `${name}=${value}`, "X-Seamgate-Key": key };
  const status = async () => (await fetch(`${server.url}/v1/me`, { headers })).status;
  assert.equal(await status(), 200);
  await press(page, "finance");
  await press(page, "Sign out");
  await sees(page, "Token or sign-in link");
  assert.equal(await status(), 401);
});

consoleTest("a note outlasts the end of a session", async ({ server, page }) => {
  const id = await server.refund("A-1");
  await visit(page, `#/tickets/${id}`);
  await page.getByLabel("Note").fill("Checked with the warehouse");
  await page.context().clearCookies();
  await server.refund("A-2");
  await sees(page, "Your session has ended.");
  await signIn(page, server.token("approver", "finance"));
  assert.equal(await page.getByLabel("Note").inputValue(), "Checked with the warehouse");
});

consoleTest(
  "an actor sees its own tickets, and no way to decide them",
  async ({ server, page }) => {
    const id = await server.refund("A-1");
    await server.refund("A-2", { actor: "other-bot", run: "r2" });
    await page.goto(server.url);
    await signIn(page, server.token("actor", "support-bot"));
    await sees(page, "1 waiting");
    await visit(page, `#/tickets/${id}`);
    await sees(page, "it is your own action");
    assert.equal(await page.getByRole("button", { name: /Approve|Reject|Halt/ }).count(), 0);
  },
  stranger,
);

consoleTest("another origin cannot use the session", async ({ server, page, errors, t }) => {
  const id = await server.refund("A-1");
  const other = createServer((_, response) => response.end("another site"));
  await once(other.listen(0, "127.0.0.1"), "listening");
  t.after(() => other.close().closeAllConnections());
  const approve = `${server.url}/v1/tickets/${id}/approve`;

  // Another port is the same site, so the browser sends the cookie. Another name is not.
  for (const host of ["127.0.0.1", "localhost"]) {
    const foreign = await page.context().newPage();
    await foreign.goto(`http://${host}:${other.address().port}/`);
    const withHeader = await foreign.evaluate((url) => {
      const headers = { "X-Seamgate-Console": "1", "Content-Type": "application/json" };
      const request = fetch(url, { method: "POST", credentials: "include", headers, body: "{}" });
      return request.then(() => "answered").catch(() => "blocked");
    }, approve);
    assert.equal(withHeader, "blocked");

    const framed = foreign.waitForEvent("requestfailed", (own) => own.isNavigationRequest());
    await foreign.evaluate((src) => {
      document.body.append(Object.assign(document.createElement("iframe"), { src }));
    }, server.url);
    assert.match((await framed).failure().errorText, /BLOCKED/);

    const answered = foreign.waitForResponse((own) => own.request().isNavigationRequest());
    await foreign.evaluate((action) => {
      const form = Object.assign(document.createElement("form"), { action, method: "post" });
      document.body.appendChild(form).submit();
    }, approve);
    assert.ok([401, 403].includes((await answered).status()));
  }
  assert.equal((await server.api(`tickets/${id}`)).status, "open");

  // The browser's complaints were about those pages; the console's own session still works.
  errors.length = 0;
  await visit(page, `#/tickets/${id}`);
  await press(page, "Approve");
  await sees(page, "The agent may now do this");
});
