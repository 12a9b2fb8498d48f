/** Signing in with a token, or with the link that the server printed. */

import { get, startSession } from "../api.js";
import { fill, h } from "../dom.js";
import { field, submitter } from "../parts/controls.js";
import { brand } from "../parts/layout.js";

/**
 * The code of a sign-in link.
 * @param {string} address
 */
export function codeIn(address) {
  return /#code=([^&\s]+)/.exec(address)?.[1];
}

/**
 * @param {string} notice why the person is here
 * @param {(me: import("../types.js").Person) => void} enter
 */
export function signInPage(notice, enter) {
  const { submit, problem } = submitter();
  const input = h("input", {
    type: "password",
    autocomplete: "current-password",
    required: true,
    autofocus: true,
  });
  async function signIn() {
    const code = codeIn(input.value);
    await startSession(code ? { code } : { token: input.value.trim() });
    enter(await get("me").catch(cookieRefused));
  }
  /** @param {SubmitEvent} event */
  function onSubmit(event) {
    event.preventDefault();
    submit(signIn);
  }
  fill(problem, notice);
  const form = h(
    "form",
    { class: "card", submit: onSubmit },
    h("h1", {}, "Sign in"),
    field("Token or sign-in link", input),
    problem,
    h("button", "solid primary", "Sign in"),
  );
  const help = [
    [h("code", {}, "seamgate serve"), " prints a link when it starts. For a token, run "],
    [h("code", {}, "seamgate token create --approver NAME"), " where the server runs."],
  ];
  return h("main", "sign-in", brand(), form, h("p", "muted", help));
}

function cookieRefused() {
  throw new Error("The token is good, but this browser did not keep the session's cookie.");
}
