/** The report: which rules earn their interruptions. */

import { h, redrawAtRest } from "../dom.js";
import { age, count, number, span, words } from "../format.js";
import { logAddress, ruleLink, runLink } from "../links.js";
import { stackedChart } from "../parts/chart.js";
import { card, facts, table } from "../parts/layout.js";
import { boundNotes, periodPage, tiles } from "../parts/period.js";
import { textBlock } from "../parts/value.js";

/** @import { Child } from "../dom.js" */
/** @import { Cost, Habit, Report, RuleCount, Spread, ToolUse, Visit } from "../types.js" */

/** @type {RuleCount[]} */
const RULE_COUNTS = ["denied", "asked", "approved", "rejected", "allowed", "flagged"];
/** `seamgate report --json` has the rest. */
const MAX_ROWS = 200;
/** A call can cost a millionth, which must not read as nothing. */
const amounts = new Intl.NumberFormat("en", { maximumSignificantDigits: 15 });

/** @param {Visit} visit */
export function reportPage(visit) {
  /** @type {((report: Report) => void)[]} */
  const updates = [];

  /**
   * A place that is redrawn when its own part of the report changes.
   * @template Part
   * @param {(report: Report) => Part} pick
   * @param {(part: Part) => Child} draw
   */
  function part(pick, draw) {
    const place = h("div", "stack");
    updates.push((report) => redrawAtRest(place, pick(report), () => draw(pick(report))));
    return place;
  }

  const toolChart = stackedChart("Distinct tools over time");
  updates.push((report) => {
    const undeclared = report.periods.map((period) => period.undeclared_tools);
    const declared = report.periods.map((period) => period.tools - period.undeclared_tools);
    const fresh = report.periods.map((period) => period.new_tools);
    const series = [
      { name: "Undeclared", tone: "warn", values: undeclared },
      { name: "Declared", tone: "busy", values: declared },
    ];
    toolChart.update(report, series, [{ name: "Of those, new", tone: "plain", values: fresh }]);
  });

  const content = [
    part((own) => own, summary),
    card(
      "Asks that are nearly always approved",
      part((own) => own.nearly_always_approved, habits),
    ),
    card(
      "What each rule did",
      part((own) => own.rules, rules),
    ),
    h(
      "div",
      "pairs",
      card(
        "What shadow rules would have done",
        part((own) => own.shadow, shadow),
      ),
      card(
        "Rules that never fired",
        part((own) => own.policy_error ?? own.never_fired, unused),
      ),
      card(
        "Runs that lean on a boundary",
        part((own) => own.leaning, leaning),
      ),
      card(
        "Faults",
        part((own) => own.faults, faults),
      ),
      card(
        "Time to approval",
        part((own) => own.approvals, approvals),
      ),
      card(
        "The gate's own latency",
        part((own) => own.latency_us, latency),
      ),
      card("Distinct tools", toolChart.element),
      card(
        "Tools in use",
        part((own) => own.tools, tools),
      ),
    ),
    card(
      "Cost",
      part((own) => own.cost, cost),
    ),
  ];
  const update = (/** @type {Report} */ report) => updates.forEach((own) => own(report));
  return periodPage(visit, { name: "report", route: "report", usual: "7d", content, update });
}

/** @param {string} text */
const remark = (text) => h("p", "muted", text);

/**
 * @template Item
 * @param {Item[]} items
 * @param {string[]} columns
 * @param {(item: Item) => Child[]} row
 */
function listing(items, columns, row) {
  if (!items.length) return remark("None in this period.");
  const rest = items.length - MAX_ROWS;
  return [
    table(columns.join(", "), columns, items.slice(0, MAX_ROWS).map(row)),
    rest > 0 && remark(`And ${number(rest)} more, which seamgate report --json lists.`),
  ];
}

/** @param {Report} report */
function summary({ verdicts: { allow, defer, ask, deny }, approvals, bounds }) {
  const wait = approvals.wait_ms;
  return [
    tiles([
      ["Actions", allow + defer + ask + deny],
      ["Asked", ask],
      ["Denied", deny],
      ["Median wait", wait ? `≈ ${span(wait.median / 1000)}` : "–"],
    ]),
    boundNotes(bounds),
  ];
}

/** @param {Habit[]} all */
function habits(all) {
  if (!all.length) return remark("None in this period.");
  return all.map(({ rule, tool, asked, approved, ends, changes, note }) => {
    const record = ` asked ${count(asked, "time")} about `;
    const ended = `${ends < approved ? "at least " : ""}${number(ends)}`;
    const gain = ends > 0 && ` This would have ended ${ended} of those asks.`;
    return h(
      "div",
      "stack habit",
      h("p", {}, ruleLink(rule), record, h("strong", {}, tool), `; ${approved} approved.`, gain),
      changes.map(({ place, yaml }) => {
        return h("div", {}, remark(`${place}:`), textBlock(yaml));
      }),
      note && remark(note),
    );
  });
}

/** @param {Report["rules"]} all */
function rules(all) {
  return listing(all, ["Rule", ...RULE_COUNTS.map(words), "Last"], (own) => {
    // The log is searched by the rule that decided, which a flag never is.
    const name = own.denied + own.asked + own.allowed ? ruleLink(own.rule) : own.rule;
    return [name, ...RULE_COUNTS.map((name) => number(own[name])), age(own.last)];
  });
}

/** @param {Report["shadow"]} all */
function shadow(all) {
  return listing(all, ["Rule", "Would deny", "Would ask", "Faults"], (own) => {
    return [own.rule, ...[own.would_deny, own.would_ask, own.faults].map(number)];
  });
}

/** @param {string | string[]} found the rules, or why the policy could not be read */
function unused(found) {
  if (typeof found === "string") return h("div", "note warn", textBlock(found));
  return listing(found, ["Rule"], (rule) => [rule]);
}

/** @param {Report["leaning"]} all */
function leaning(all) {
  return listing(all, ["Run", "Denied"], ({ run, actor, rules, denied }) => {
    return [[runLink(run), remark([actor ?? [], rules].flat().join(" · "))], number(denied)];
  });
}

/** @param {Report["faults"]} all */
function faults(all) {
  return listing(all, ["Kind, and the latest", "Count", "Last"], (own) => {
    const kind = h("a", { href: logAddress({ code: "fault" }) }, own.kind);
    return [[kind, remark(own.message)], number(own.count), age(own.last)];
  });
}

/** @param {Report["approvals"]} figures */
function approvals({ opened, approved, at_prompt, rejected, withdrawn, wait_ms }) {
  const prompted = at_prompt ? ` (${number(at_prompt)} at a host's prompt)` : "";
  const decided = `${number(approved)} approved${prompted}, ${number(rejected)} rejected`;
  const undone = withdrawn ? `; ${count(withdrawn, "approval")} taken back` : "";
  const sentence = `${count(opened, "ticket")}: ${decided}${undone}.`;
  return [h("p", {}, sentence), wait_ms && spread(wait_ms, 1e3)];
}

/** @param {Spread | null} figures */
function latency(figures) {
  if (!figures) return remark("No verdict in this period.");
  return [h("p", {}, `Over ${count(figures.count, "verdict")}.`), spread(figures, 1e6)];
}

/**
 * @param {Spread} figures
 * @param {number} perSecond
 */
function spread({ median, p90, p99, max }, perSecond) {
  const figures = facts([
    ["Median", span(median / perSecond)],
    ["90% within", span(p90 / perSecond)],
    ["99% within", span(p99 / perSecond)],
    ["Longest", span(max / perSecond)],
  ]);
  return [figures, remark("Percentiles are up to 3% low.")];
}

/** @param {ToolUse[]} all */
function tools(all) {
  return listing(all, ["Tool", "Calls", "First seen"], (own) => {
    const name = [
      h("a", { href: logAddress({ tool: own.tool }) }, own.tool),
      own.new && [" ", h("span", "badge busy", "New")],
      own.undeclared && [" ", h("span", "badge warn", "Undeclared")],
    ];
    return [name, number(own.calls), age(own.first_seen)];
  });
}

/** @param {Report["cost"]} figures */
function cost({ total, actors, tools, runs }) {
  if (!total) return remark("No event reported a cost.");
  /**
   * @param {string} kind
   * @param {Cost[]} all
   * @param {(name: string) => Child} draw
   */
  const by = (kind, all, draw) => {
    const row = (/** @type {Cost} */ own) => [draw(own.name), amounts.format(own.cost)];
    return all.length > 0 && h("div", {}, listing(all, [kind, "Cost"], row));
  };
  const lists = [by("Actor", actors, String), by("Tool", tools, String), by("Run", runs, runLink)];
  return [h("p", {}, `${amounts.format(total)} in all.`), h("div", "costs", lists)];
}
