/** Modal dialogs. The browser traps the focus in one, and gives it back afterwards. */

import { add, h } from "../dom.js";
import { button, decisiveButton, field, submitter } from "./controls.js";

/** @import { Child } from "../dom.js" */

/**
 * @param {string} title
 * @param {Child} content
 * @param {Child} [action]
 */
export function openDialog(title, content, action) {
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", { "aria-label": title, close: () => dialog.remove() });
  const buttons = h(
    "div",
    "actions",
    button("Close", () => dialog.close()),
    action,
  );
  add(document.body, add(dialog, h("h2", {}, title), content, buttons));
  dialog.showModal();
  return dialog;
}

/**
 * Asks before something is done, and takes a note for the log.
 * @param {object} question
 * @param {string} question.title
 * @param {Child} question.text
 * @param {Child} [question.fields]
 * @param {string} question.verb
 * @param {string} question.tone
 * @param {(note: string | null) => Promise<unknown>} question.act
 */
export function confirm({ title, text, fields, verb, tone, act }) {
  const note = h("textarea", { rows: 2 });
  const { submit, problem } = submitter();
  const proceed = async () => {
    await act(note.value.trim() || null);
    dialog.close();
  };
  const dialog = openDialog(
    title,
    [h("p", {}, text), fields, field("Note for the log", note), problem],
    decisiveButton(verb, () => submit(proceed), `solid ${tone}`),
  );
}
