/** Verdicts and rules over time. */

import { h, redraw, redrawAtRest } from "../dom.js";
import { number } from "../format.js";
import { ruleLink } from "../links.js";
import { bars, figureTable, labelsOf, peak, stackedChart, sum, timeAxis } from "../parts/chart.js";
import { card } from "../parts/layout.js";
import { boundNotes, periodPage, tiles } from "../parts/period.js";

/** @import { Series } from "../parts/chart.js" */
/** @import { Stats, Verdicts, Visit } from "../types.js" */

/** @type {[keyof Verdicts, string, string][]} */
const VERDICTS = [
  ["deny", "Denied", "bad"],
  ["ask", "Asked", "warn"],
  ["defer", "Deferred", "plain"],
  ["allow", "Allowed", "good"],
];

/** @param {Visit} visit */
export function chartsPage(visit) {
  const [totals, rules] = [h("div", "stack"), h("div", "rule-bars")];
  const verdicts = stackedChart("Verdicts over time");
  const ruleFigures = figureTable("Stops by rule");

  /** @param {Stats} stats */
  function update(stats) {
    const { periods } = stats;
    const faults = sum(periods.map((period) => period.faults));
    redraw(totals, [stats.verdicts, faults, stats.bounds], () => {
      const { allow, defer, ask, deny } = stats.verdicts;
      const figures = tiles([
        ["Actions", allow + defer + ask + deny],
        ["Asked", ask],
        ["Denied", deny],
        ["Faults", faults],
      ]);
      return [figures, boundNotes(stats.bounds)];
    });
    verdicts.update(
      stats,
      VERDICTS.map(([key, name, tone]) => {
        return { name, tone, values: periods.map((period) => period.verdicts[key]) };
      }),
    );
    const stops = stats.rules.map((name) => {
      const values = periods.map(({ rules }) => (Object.hasOwn(rules, name) && rules[name]) || 0);
      return { name, tone: "busy", values };
    });
    const labels = labelsOf(stats);
    redrawAtRest(rules, [labels, stops], () => ruleBars(labels, stops));
    ruleFigures.update(stats, stops);
    ruleFigures.element.hidden = !stops.length;
  }

  const content = [
    totals,
    card("Verdicts on proposed actions", verdicts.element),
    card("The rules that stopped most", rules, ruleFigures.element),
  ];
  return periodPage(visit, { name: "charts", route: "stats", usual: "24h", content, update });
}

/**
 * One row for each rule, all to one scale.
 * @param {string[]} labels
 * @param {Series[]} stops
 */
function ruleBars(labels, stops) {
  if (!stops.length) return h("p", "muted", "No rule stopped anything in this period.");
  const top = Math.max(...stops.map((series) => peak(labels, [series])));
  const rows = stops.map((series) => {
    const name = h("div", "row-head", ruleLink(series.name), number(sum(series.values)));
    return h("div", {}, name, bars("Stops", labels, [series], top));
  });
  return [rows, timeAxis(labels)];
}
