/** Buttons, fields and notes. */

import { fill, h, set } from "../dom.js";
import { complaint } from "../format.js";

/** @import { Child } from "../dom.js" */

/**
 * Half-written notes, which outlast a visit to another page and a session's end.
 * @type {Map<string, string>}
 */
const drafts = new Map();

export function forgetDrafts() {
  drafts.clear();
}

/**
 * @param {Child} label
 * @param {() => unknown} act
 * @param {string} [look]
 */
export function button(label, act, look) {
  const click = () => element.ariaDisabled === "true" || act();
  const element = h("button", { type: "button", class: look, click }, label);
  return element;
}

/**
 * A button that ignores the second half of a double click or a held key, which were meant for
 * whatever was in its place before.
 * @param {Child} label
 * @param {() => unknown} act
 * @param {string} look
 */
export function decisiveButton(label, act, look) {
  const element = button(label, act, look);
  const ignoreRepeat = (/** @type {MouseEvent} */ event) => {
    if (event.detail > 1) event.stopImmediatePropagation();
  };
  element.addEventListener("click", ignoreRepeat, { capture: true });
  element.addEventListener("keydown", (event) => {
    if (event.repeat && event.key === "Enter") event.preventDefault();
  });
  return element;
}

/**
 * Unlike `disabled`, this lets a button keep the focus.
 * @param {HTMLButtonElement} element
 * @param {boolean} isEnabled
 */
export function enable(element, isEnabled) {
  set(element, { "aria-disabled": !isEnabled && "true" });
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
export function field(label, control) {
  return h("label", "field", h("span", {}, label), control);
}

/** @param {string} key what the note is about */
export function noteInput(key) {
  const input = h("textarea", { rows: 2, "data-key": "r" });
  input.value = drafts.get(key) ?? "";
  input.addEventListener("input", () => {
    drafts.set(key, input.value);
    set(input, { "aria-invalid": null });
  });
  return input;
}

/**
 * The note's text. An empty one takes the focus, and fails with `why`.
 * @param {HTMLTextAreaElement} input
 * @param {string} why
 */
export function requiredNote(input, why) {
  if (input.value.trim()) return input.value.trim();
  set(input, { "aria-invalid": "true" }).focus();
  throw new Error(why);
}

/** Runs one request at a time, and shows in `problem` why it failed. */
export function submitter() {
  const problem = h("p", { class: "problem", role: "alert" });
  let isBusy = false;
  /** @param {() => Promise<unknown>} work */
  async function submit(work) {
    if (isBusy) return;
    isBusy = true;
    const pressed = document.activeElement;
    pressed?.classList.add("working");
    fill(problem);
    try {
      await work();
    } catch (error) {
      fill(problem, complaint(error));
    }
    pressed?.classList.remove("working");
    isBusy = false;
  }
  return { submit, problem };
}
