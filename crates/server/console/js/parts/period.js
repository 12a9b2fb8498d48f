/** What the charts and the report share: the choice of a period, and figures that follow it. */

import { get } from "../api.js";
import { h } from "../dom.js";
import { number, words } from "../format.js";
import { heading, liveRegion, tabs } from "./layout.js";

/** @import { Child } from "../dom.js" */

const HOUR_MS = 3_600_000;
/** Sums change slowly, and cost the server more than a list does. */
const REST_MS = 3000;

/** @type {[key: string, label: string, hours: number][]} */
const PERIODS = [
  ["24h", "24 hours", 24],
  ["7d", "7 days", 7 * 24],
  ["30d", "30 days", 30 * 24],
  ["all", "All", Infinity],
];

/**
 * @param {import("../types.js").Visit} visit
 * @param {object} page
 * @param {string} page.name
 * @param {string} page.route
 * @param {string} page.usual the period shown unless another is chosen
 * @param {Child} page.content
 * @param {(figures: any) => void} page.update
 */
export function periodPage({ query, signal }, { name, route, usual, content, update }) {
  const named = (/** @type {string | null} */ key) => PERIODS.find(([own]) => own === key);
  const [chosen, , hours = Infinity] = named(query.get("period")) ?? named(usual) ?? [];
  const choices = tabs(
    "Period",
    PERIODS.map(([key, label]) => [label, `#/${name}?period=${key}`, key === chosen]),
  );
  async function load() {
    // From a whole hour on, the server has the sums ready.
    const start = (Math.floor(Date.now() / HOUR_MS) + 1 - hours) * HOUR_MS;
    update(await get(route, { since: Number.isFinite(start) && new Date(start).toISOString() }));
  }
  const job = { load, matters: () => true, restMs: REST_MS };
  return [heading(words(name), choices), liveRegion(signal, content, job)];
}

/** @param {[label: string, value: number | string][]} figures */
export function tiles(figures) {
  const shown = figures.map(([label, value]) => {
    const text = typeof value === "number" ? number(value) : value;
    return h("div", "card", h("dt", {}, label), h("dd", {}, text));
  });
  return h("dl", "tiles", shown);
}

/** @param {string[]} bounds each says which figures are not exact */
export function boundNotes(bounds) {
  return bounds.map((bound) => h("p", "note warn", bound));
}
