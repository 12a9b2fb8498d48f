/** One record of the log, as a row that opens. */

import { add, h } from "../dom.js";
import { clock, gist, moment, words } from "../format.js";
import { ruleLink, runLink, ticketLink } from "../links.js";
import { changesLine, changesList } from "./changes.js";
import { badge, facts, meta } from "./layout.js";
import { namedValues, valueBlock } from "./value.js";

/** @import { LogRecord, Watcher } from "../types.js" */

/** Fields that an opened record shows only in its JSON. */
const TECHNICAL = ["hash", "policy", "facts", "basis", "usage", "asked", "said", "micros"];
const STATES = new Map([
  ["ticket_approved", "approved"],
  ["ticket_rejected", "rejected"],
  ["ticket_withdrawn", "withdrawn"],
  ["run_cancelled", "cancelled"],
  ["run_resumed", "resumed"],
]);

/**
 * @param {LogRecord} record
 * @param {boolean} namesRun
 */
export function recordRow(record, namesRun) {
  const { event, tool, fault, rule, actor, run } = record;
  const isByPerson = STATES.has(event);
  const joint = event === "after_action" ? " → " : " ";
  const summary = h(
    "summary",
    { "data-row": true },
    badge(stateOf(record)),
    h("span", "subject", tool && [h("strong", {}, tool), joint], gist(subjectOf(record))),
    meta(
      clock(record.time),
      fault ? fault.message : (rule ?? (isStop(record) && record.code)),
      record.watched?.map(watching).join(", "),
      (namesRun || isByPerson) && actor,
      namesRun && run,
    ),
    changesLine(record),
  );
  const row = h("details", "record", summary);
  row.addEventListener("toggle", () => add(row, recordDetails(record)), { once: true });
  return row;
}

/** @param {Watcher} watcher */
function watching({ rule, role, decision }) {
  return role === "flag" ? `flagged by ${rule}` : `${rule} would ${decision}`;
}

/** @param {LogRecord} record */
function isStop({ decision }) {
  return decision === "ask" || decision === "deny";
}

/** @param {LogRecord} record */
function stateOf(record) {
  const { event, decision, fault, error, unjudged } = record;
  if (fault) return "fault";
  if (STATES.has(event)) return STATES.get(event) ?? event;
  if (event === "before_action" || (isStop(record) && event !== "halt")) return decision;
  if (event !== "after_action") return event;
  if (unjudged) return "ran_unjudged";
  return error === undefined || error === null ? "ran" : "failed";
}

/** @param {LogRecord} record */
function subjectOf({ event, args, text, result, error }) {
  return event === "before_action" ? args : (error ?? result ?? text ?? args);
}

/** @param {LogRecord} record */
function recordDetails(record) {
  const { seq, time, run, ticket, rule, args, changes, more_changes, ...rest } = record;
  const others = Object.entries(rest).filter(([name, value]) => {
    return value !== null && !TECHNICAL.includes(name);
  });
  const whole = h("details", {}, h("summary", {}, "As JSON"));
  whole.addEventListener("toggle", () => add(whole, valueBlock(record)), { once: true });
  return h(
    "div",
    "opened",
    args !== null && namedValues(args),
    facts([
      ["Changes", changesList(changes ?? [], more_changes ?? 0)],
      ["Record", `${seq}, ${moment(time)}`],
      ["Run", run && runLink(run)],
      ["Ticket", ticket && ticketLink(ticket)],
      ["Rule", rule && ruleLink(rule)],
      ...others.map(
        /** @returns {[string, Node]} */ ([name, own]) => [words(name), valueBlock(own)],
      ),
    ]),
    whole,
  );
}
