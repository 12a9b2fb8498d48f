/** Starts the console: the sign-in page, or the pages of whoever is signed in. */

import { ApiError, endSession, get, session, startSession, watchOtherTabs } from "./api.js";
import { fill } from "./dom.js";
import { complaint } from "./format.js";
import { codeIn, signInPage } from "./pages/sign-in.js";
import { forgetDrafts } from "./parts/controls.js";
import { shell } from "./shell.js";
import { applyTheme } from "./theme.js";

/** Where the person was going, while a sign-in link takes the place of that address. */
const WANTED = "seamgate-wanted";

let screen = new AbortController();

/** @param {(signal: AbortSignal) => void} draw */
function show(draw) {
  screen.abort();
  screen = new AbortController();
  draw(screen.signal);
}

/** @param {import("./types.js").Person} me */
function enter(me) {
  sessionStorage.removeItem(WANTED);
  show((signal) => {
    const expired = () => askToSignIn("Your session has ended.");
    session.addEventListener("expired", expired, { signal });
    shell(me, signal, signOut);
  });
}

async function signOut() {
  await endSession();
  forgetDrafts();
  history.replaceState(null, "", "#/");
  askToSignIn("");
}

/** @param {string} notice */
function askToSignIn(notice) {
  sessionStorage.setItem(WANTED, location.hash);
  show(() => {
    document.title = "Sign in · seamgate";
    fill(document.body, signInPage(notice, enter));
  });
}

async function start() {
  screen.abort();
  const code = codeIn(location.hash);
  let notice = "";
  if (code) {
    history.replaceState(null, "", sessionStorage.getItem(WANTED) || "#/");
    await startSession({ code }).catch((error) => (notice = complaint(error)));
  }
  await get("me").then(enter, (error) => {
    const isStranger = error instanceof ApiError && error.status === 401;
    askToSignIn(isStranger ? notice : complaint(error));
  });
}

addEventListener("hashchange", () => codeIn(location.hash) && start());
watchOtherTabs(start);
try {
  applyTheme();
  await start();
} catch (error) {
  fill(document.body, "The console needs cookies and site data. ", complaint(error));
}
