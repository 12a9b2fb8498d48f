/** Bars over time, with the same figures as a table. */

import { fill, h, redraw, redrawAtRest, svg } from "../dom.js";
import { number } from "../format.js";
import { table } from "./layout.js";

/** @import { History } from "../types.js" */
/** @typedef {{ name: string, tone: string, values: number[] }} Series */

/** The drawing is stretched over its box, so all text stays outside it, at its own size. */
const HEIGHT = 100;
/** A count of one stays visible beside a count of a million. */
const LEAST_HEIGHT = 1.2;

const LABELS = {
  hour: new Intl.DateTimeFormat(undefined, {
    weekday: "short",
    hour: "numeric",
    minute: "2-digit",
  }),
  day: new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", timeZone: "UTC" }),
};

/** @param {History} history */
export function labelsOf({ step, periods }) {
  return periods.map(({ start }) => LABELS[step].format(new Date(start)));
}

/**
 * Stacked bars, whose series can be switched off to see the small ones.
 * @param {string} title
 */
export function stackedChart(title) {
  const [legend, drawing, readout] = [h("div", "legend"), h("div"), h("p", "muted readout")];
  const figures = figureTable(title);
  /** @type {Set<string>} */
  const off = new Set();
  let draw = () => {};

  /** @param {Series} series */
  function toggle({ name, tone }) {
    const change = () => {
      if (!off.delete(name)) off.add(name);
      draw();
    };
    return h("label", tone, h("input", { type: "checkbox", checked: true, change }), name);
  }

  /**
   * @param {History} history
   * @param {Series[]} all
   * @param {Series[]} [aside] figures for the table alone
   */
  function update(history, all, aside = []) {
    const labels = labelsOf(history);
    draw = () => {
      const series = all.filter(({ name }) => !off.has(name));
      const point = (/** @type {string} */ text) => fill(readout, text);
      redraw(drawing, [labels, series], () => withAxes(title, labels, series, point));
    };
    redraw(legend, all.length, () => all.map(toggle));
    draw();
    figures.update(history, [...all, ...aside]);
  }
  return { element: h("figure", "chart", legend, drawing, readout, figures.element), update };
}

/** @param {string} title */
export function figureTable(title) {
  const place = h("div");
  /**
   * @param {History} history
   * @param {Series[]} series
   */
  function update(history, series) {
    const labels = labelsOf(history);
    const columns = [history.step === "hour" ? "Hour" : "Day (UTC)", ...series.map((s) => s.name)];
    const rows = labels.map((label, at) => [
      label,
      ...series.map((s) => number(s.values[at] ?? 0)),
    ]);
    redrawAtRest(place, [columns, rows], () => table(title, columns, rows));
  }
  return { element: h("details", {}, h("summary", "muted", "As a table"), place), update };
}

/**
 * @param {string} title
 * @param {string[]} labels
 * @param {Series[]} series
 * @param {(text: string) => void} point
 */
function withAxes(title, labels, series, point) {
  const top = roundUp(peak(labels, series));
  const scale = [top, top / 2, 0].map((mark) => h("span", {}, number(mark)));
  const drawing = bars(title, labels, series, top, point);
  return h("div", "plot", h("div", "scale", scale), drawing, timeAxis(labels));
}

/** @param {string[]} labels */
export function timeAxis(labels) {
  const hasMiddle = labels.length > 4;
  const marks = new Set([0, hasMiddle ? Math.floor(labels.length / 2) : 0, labels.length - 1]);
  return h(
    "div",
    "axis",
    [...marks].map((at) => h("span", {}, labels[at])),
  );
}

/**
 * The height of the tallest bar.
 * @param {string[]} labels
 * @param {Series[]} series
 */
export function peak(labels, series) {
  const total = (/** @type {number} */ at) => sum(series.map(({ values }) => values[at] ?? 0));
  return labels.reduce((most, _, at) => Math.max(most, total(at)), 1);
}

/** @param {number[]} values */
export function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

/**
 * @param {string} title
 * @param {string[]} labels
 * @param {Series[]} series
 * @param {number} top
 * @param {(text: string) => void} [point] is told what lies under the pointer
 */
export function bars(title, labels, series, top, point) {
  const width = Math.min(0.76, labels.length / 10);
  const columns = labels.map((label, at) => {
    let y = HEIGHT;
    const stack = series.map(({ tone, values }) => {
      const value = values[at] ?? 0;
      if (!value) return null;
      const height = Math.max(LEAST_HEIGHT, (HEIGHT * value) / top);
      y -= height;
      return svg("rect", { class: `bar ${tone}`, x: at + (1 - width) / 2, y, width, height });
    });
    const values = series.map(({ name, values }) => `${name} ${number(values[at] ?? 0)}`);
    const text = `${label}: ${values.join(", ")}`;
    const whole = svg("rect", { class: "column", x: at, width: 1, height: HEIGHT });
    return svg("g", { pointerenter: () => point?.(text) }, svg("title", {}, text), whole, stack);
  });
  const totals = series.map(({ name, values }) => `${name} ${number(sum(values))}`);
  const frame = { viewBox: `0 0 ${labels.length || 1} ${HEIGHT}`, preserveAspectRatio: "none" };
  const meaning = { role: "img", "aria-label": `${title}: ${totals.join(", ")}` };
  return svg("svg", { ...frame, ...meaning }, columns);
}

/**
 * A round number, with a whole half, that is at least `value`.
 * @param {number} value
 */
function roundUp(value) {
  const unit = 2 * 10 ** Math.max(0, Math.floor(Math.log10(value / 2)));
  return Math.ceil(value / unit) * unit;
}
