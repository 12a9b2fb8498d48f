/** Keyboard shortcuts. They move the focus or follow a link; none of them decides anything. */

import { h } from "./dom.js";
import { openDialog } from "./parts/dialog.js";
import { facts } from "./parts/layout.js";

/** @type {[string, string][]} */
const SHORTCUTS = [
  ["1 … 6", "Go to a page"],
  ["j, k", "Next and previous row; Enter opens it"],
  ["a", "Move to Approve; Enter presses it"],
  ["r", "Move to the note"],
  ["n", "Open the next ticket"],
  ["/", "Move to the log's search"],
  ["Esc", "Leave a field, or close a dialog"],
  ["?", "Show this list"],
];

export function showShortcuts() {
  openDialog("Keyboard", facts(SHORTCUTS.map(([key, does]) => [h("kbd", {}, key), does])));
}

/**
 * An element names its key in `data-key`, and joins the rows with `data-row`.
 * @param {KeyboardEvent} event
 */
export function onKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  // A dialog that has closed stays in the page for a moment.
  if (document.querySelector("dialog[open]")) return;
  if (target instanceof HTMLElement && target.matches("input, textarea, select")) {
    if (key === "Escape") target.blur();
    return;
  }
  const named = shown("[data-key]").find((element) => element.dataset.key === key);
  if (key === "?") showShortcuts();
  else if (key === "j" || key === "k") moveBy(key === "j" ? 1 : -1);
  else if (named instanceof HTMLAnchorElement) named.click();
  else if (named) named.focus();
  else return;
  event.preventDefault();
}

/** @param {number} step */
function moveBy(step) {
  const rows = shown("[data-row]");
  const current = rows.findIndex((row) => row.closest("li")?.contains(document.activeElement));
  rows[current < 0 ? 0 : current + step]?.focus();
}

/** @param {string} selector */
function shown(selector) {
  const all = /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(selector));
  return [...all].filter((element) => element.checkVisibility());
}
