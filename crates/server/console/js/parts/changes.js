/** The files that an action changed. */

import { add, h } from "../dom.js";
import { count, number, words } from "../format.js";

/** @import { Change, LogRecord } from "../types.js" */

const CHANGES_SHOWN = 10;
const LOSSES_NAMED = 3;

/**
 * One line, for a record's row.
 * @param {LogRecord} record
 */
export function changesLine({ changes = [], more_changes = 0 }) {
  if (!changes.length) return null;
  const lost = changes.filter((own) => own.lost);
  const unkept = lost.filter((own) => !own.kept).length;
  // A record lists what is lost first, so the unlisted may be lost too only if all the listed are.
  const bound = more_changes && lost.length === changes.length ? "at least " : "";
  const named = lost.slice(0, LOSSES_NAMED).map(({ path }, at) => [at > 0 && ", ", path]);
  return h(
    "span",
    "changed",
    lost.length > 0 && h("span", "badge bad", `Lost ${bound}${count(lost.length, "file")}`),
    unkept > 0 && h("span", "badge bad", `No copy of ${number(unkept)}`),
    lost.length > 0 && h("span", "paths", named, lost.length > LOSSES_NAMED && ", …"),
    h("span", "muted", `${count(changes.length + more_changes, "file")} changed`),
  );
}

/**
 * Each file, the worst off first.
 * @param {Change[]} changes
 * @param {number} more how many the record does not list
 */
export function changesList(changes, more) {
  if (!changes.length) return null;
  const rank = (/** @type {Change} */ { lost, kept }) => (lost ? 0 : 2) + Number(kept);
  const all = changes.toSorted((a, b) => rank(a) - rank(b));
  const rest = all.slice(CHANGES_SHOWN);
  const folded = h("details", {}, h("summary", {}, `The other ${rest.length}`));
  folded.addEventListener("toggle", () => add(folded, rows(rest)), { once: true });
  return h(
    "div",
    { role: "group", "aria-label": "Changed files" },
    rows(all.slice(0, CHANGES_SHOWN)),
    rest.length > 0 && folded,
    more > 0 && h("p", "muted", `The record leaves out ${count(more, "more file")}.`),
  );
}

/** @param {Change[]} changes */
function rows(changes) {
  const row = (/** @type {Change} */ { path, change, lost, kept }) => {
    return h(
      "li",
      {},
      h("span", "muted", words(change)),
      h(
        "span",
        "file",
        h("span", "path", path),
        lost && h("span", "badge bad", kept ? "Lost, copy kept" : "Lost, no copy"),
        !lost && !kept && h("span", "badge warn", "No copy"),
      ),
    );
  };
  return h("ul", "changes", changes.map(row));
}
