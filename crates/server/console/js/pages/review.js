/** The review queue: actions that went ahead, for a person to look over afterwards. */

import { path, send } from "../api.js";
import { add, fill, h } from "../dom.js";
import { age, gist } from "../format.js";
import { runLink } from "../links.js";
import {
  decisiveButton,
  enable,
  field,
  noteInput,
  requiredNote,
  submitter,
} from "../parts/controls.js";
import { empty, facts, heading, meta } from "../parts/layout.js";
import { queue } from "../parts/queue.js";
import { namedValues, valueBlock } from "../parts/value.js";

/** @import { Review, Visit } from "../types.js" */

/** @param {Visit} visit */
export function reviewPage({ signal }) {
  const list = queue(signal, {
    route: "reviews",
    query: {},
    key: (/** @type {Review} */ review) => review.seq,
    row: reviewRow,
    matters: () => true,
    nothing: empty(
      "Nothing to review",
      "What a flag rule catches comes here, with a sample of reversible writes.",
    ),
  });
  return [heading("Review"), list];
}

/** @param {Review} review */
function reviewRow(review) {
  const { why, rules, record } = review;
  const mark =
    why === "flag" ? h("span", "badge warn", "Flagged") : h("span", "badge plain", "Sample");
  const summary = h(
    "summary",
    { class: "row", "data-row": true },
    h("span", "row-head", h("strong", {}, record.tool ?? record.event), mark),
    h("span", "subject", gist(record.args ?? record.text)),
    meta(age(record.time), record.actor, rules.join(", ")),
  );
  const row = h("details", {}, summary);
  const closed = () => {
    row.open = false;
    const next = row.closest("li")?.nextElementSibling?.querySelector("summary");
    (next ?? summary).focus();
  };
  row.addEventListener("toggle", () => add(row, opened(review, closed)), { once: true });
  return row;
}

/**
 * @param {Review} review
 * @param {() => void} closed
 */
function opened({ seq, record, effect }, closed) {
  const { result, error, text } = effect ?? record;
  const shown = (/** @type {unknown} */ value) => value !== undefined && valueBlock(value);
  const note = noteInput(`review ${seq}`);
  const { submit, problem } = submitter();
  const close = decisiveButton("Close the review", () => submit(finish), "solid primary");
  async function finish() {
    const finding = requiredNote(note, "Say what you found, if only that it is fine.");
    await send("POST", path`reviews/${seq}/close`, { note: finding });
    enable(close, false);
    fill(close, "Closed");
    closed();
  }
  return h(
    "div",
    "opened",
    record.args !== null && namedValues(record.args),
    facts([
      ["Text", shown(text)],
      ["Result", shown(result)],
      ["Error", shown(error)],
      ["Run", runLink(record.run)],
    ]),
    field("What you found", note),
    problem,
    h("div", "actions", close),
  );
}
