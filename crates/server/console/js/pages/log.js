/** Searching the log. The search is in the address, so it can be shared. */

import { get } from "../api.js";
import { fill, h, set } from "../dom.js";
import { complaint, count, words } from "../format.js";
import { logAddress } from "../links.js";
import { button, field } from "../parts/controls.js";
import { openDialog } from "../parts/dialog.js";
import { feed } from "../parts/feed.js";
import { empty, heading } from "../parts/layout.js";
import { recordRow } from "../parts/record.js";
import { textBlock } from "../parts/value.js";
import { spelt } from "../text.js";

/** @import { LogRecord, Visit } from "../types.js" */

const DECISIONS = ["allow", "ask", "deny", "defer"];
const FIELDS = ["run", "actor", "tool", "rule", "event", "code", "ticket", "since", "until"];
/**
 * A new record that differs in one of these cannot match, and is no reason to search again.
 * @type {(keyof LogRecord)[]}
 */
const EXACT = ["run", "actor", "tool", "event", "decision", "code", "ticket"];
const HINTS = new Map([
  ["event", "before_action"],
  ["code", "fault"],
  ["since", "2h"],
  ["until", "2027-01-02T15:00:00Z"],
]);

/** @param {Visit} visit */
export function logPage({ me, query, signal }) {
  const names = ["q", "decision", ...FIELDS];
  const filter = Object.fromEntries(names.map((name) => [name, query.get(name) ?? ""]));
  const list = feed(signal, {
    route: "records",
    query: { ...filter, order: "desc" },
    key: (/** @type {LogRecord} */ record) => record.seq,
    row: (record) => recordRow(record, true),
    matters: (record) => EXACT.every((name) => !filter[name] || filter[name] === record[name]),
    nothing: query.size
      ? empty("No record matches", h("a", { href: "#/log" }, "Clear the search"))
      : empty("The log is empty", "Every event and every decision is recorded here."),
  });
  const verifier = me.role === "approver" && button("Verify the chain", verify);
  return [heading("Log", verifier), searchForm(filter), list];
}

/** @param {Record<string, string>} filter */
function searchForm(filter) {
  /** @param {string} name */
  const input = (name) => {
    const typing = { autocapitalize: "none", spellcheck: "false", placeholder: HINTS.get(name) };
    return h("input", { name, value: filter[name], ...typing });
  };
  /** @param {SubmitEvent} event */
  function submit(event) {
    event.preventDefault();
    const given = [...new FormData(form)].map(([name, value]) => {
      // A field shows its hidden characters spelt out; left as it was, it still means them.
      const old = filter[name] ?? "";
      return [name, value === spelt(old) ? old : String(value).trim()];
    });
    location.hash = logAddress(Object.fromEntries(given));
  }
  const text = set(input("q"), {
    type: "search",
    placeholder: "Search the records",
    "aria-label": "Text to find",
    "data-key": "/",
  });
  const decision = h(
    "select",
    { name: "decision", "aria-label": "Verdict", change: () => form.requestSubmit() },
    h("option", { value: "" }, "Any verdict"),
    DECISIONS.map((value) => {
      return h("option", { value, selected: value === filter.decision }, words(value));
    }),
  );
  const inUse = FIELDS.filter((name) => filter[name]).map(words);
  const filters = h(
    "details",
    {},
    h("summary", {}, inUse.length ? `Filtered by: ${inUse.join(", ")}` : "More filters"),
    h(
      "div",
      "filters",
      FIELDS.map((name) => field(words(name), input(name))),
    ),
  );
  const bar = h("div", "search-bar", text, decision, h("button", "solid primary", "Search"));
  /** @type {HTMLFormElement} */
  const form = h("form", { class: "search", role: "search", submit }, bar, filters);
  return form;
}

async function verify() {
  const result = h("div", { role: "status" }, "Reading every record…");
  openDialog("Verify the chain", result);
  try {
    const { ok, records, head, first_bad, flaw } = await get("records/verify");
    const sound = `The chain of ${count(records, "record")} is sound. Keep its head elsewhere:`;
    fill(
      result,
      ok
        ? h("div", "note good", h("p", {}, sound), textBlock(head))
        : h("p", "note bad", `The first bad record is ${first_bad}: ${flaw}.`),
    );
  } catch (error) {
    fill(result, h("p", "note bad", complaint(error)));
  }
}
