/** Chromium, and a console that is open in it. */

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

import { chromium } from "playwright-core";

export const PHONE = { viewport: { width: 390, height: 780 }, hasTouch: true, isMobile: true };
export const DESK = { viewport: { width: 1200, height: 760 } };

export const PATIENCE_MS = 60_000;
const FILES = join(import.meta.dirname, "../../crates/server/console");

export function launch() {
  const folders = process.env.PATH.split(delimiter);
  const found = folders.map((folder) => join(folder, "chromium")).find(existsSync);
  const executablePath = process.env.CHROMIUM ?? found;
  assert.ok(executablePath, "chromium is not on PATH; install it, or name it in CHROMIUM");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** A page in a browser profile of its own. What goes wrong in it is added to `errors`. */
export async function newPage(browser, errors, device = DESK) {
  const context = await browser.newContext({ locale: "en-GB", timezoneId: "UTC", ...device });
  context.setDefaultTimeout(PATIENCE_MS);
  context.on("weberror", (event) => errors.push(event.error().stack));
  context.on("console", (message) => {
    const isRefusal = message.text().startsWith("Failed to load resource");
    if (message.type() === "error" && !isRefusal) errors.push(message.text());
  });
  // For trying an edit without building the program again.
  if (process.env.CONSOLE_FROM_DISK) {
    await context.route(/\.(js|css)$/, (route) => {
      return route.fulfill({ path: join(FILES, new URL(route.request().url()).pathname) });
    });
  }
  return context.newPage();
}

export async function signIn(page, token) {
  await page.getByLabel("Token or sign-in link").fill(token);
  await press(page, "Sign in");
  await page.getByRole("navigation", { name: "Pages" }).waitFor();
}

/** Goes to a page of the console, and waits until all of it has loaded. */
export async function visit(page, hash) {
  await page.evaluate((wanted) => {
    if (location.hash === wanted) return;
    location.hash = wanted;
    return new Promise((resolve) => addEventListener("hashchange", resolve, { once: true }));
  }, hash);
  await loaded(page);
}

export function loaded(page) {
  return until(page, () => document.querySelector("h1") && !document.querySelector(".loading"));
}

/** Unlike `waitForFunction`, this needs no `eval`, which the console's content policy forbids. */
export async function until(page, condition, argument) {
  for (const start = Date.now(); !(await page.evaluate(condition, argument));) {
    assert.ok(Date.now() - start < PATIENCE_MS, `never became true: ${condition}`);
    await page.waitForTimeout(40);
  }
}

export function press(within, name) {
  return within.getByRole("button", { name, exact: true }).click();
}

/** Waits until `text` is to be seen. */
export function sees(within, text) {
  return within.getByText(text).filter({ visible: true }).first().waitFor();
}

export function hasFocus(locator) {
  return locator.evaluate((element) => element === document.activeElement);
}
