/** Numbers, times and values as short text. */

import { h, fill } from "./dom.js";
import { isMap } from "./json.js";
import { clipped } from "./text.js";

const GIST_LENGTH = 240;
/** The arguments that say the most about a built-in tool's call. */
const MAIN_ARGUMENTS = ["command", "file_path", "url"];

const numbers = new Intl.NumberFormat("en", { maximumFractionDigits: 4 });
const moments = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const clocks = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const days = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

/** @type {[string, number][]} */
const UNITS = [
  ["d", 86_400],
  ["h", 3600],
  ["min", 60],
  ["s", 1],
  ["ms", 1e-3],
];

/** @param {number} value */
export function number(value) {
  return numbers.format(value);
}

/**
 * `1 ticket`, `2 tickets`
 * @param {number} amount
 * @param {string} noun
 */
export function count(amount, noun) {
  return `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

/**
 * `90 min` and `2 h`: a unit is used once rounding to it no longer misleads.
 * @param {number} seconds
 */
export function span(seconds) {
  const [unit, size] = UNITS.find(([, own]) => seconds >= 2 * own) ?? ["µs", 1e-6];
  return `${Math.round(seconds / size)} ${unit}`;
}

/** @param {string} time */
export function moment(time) {
  return moments.format(new Date(time));
}

/**
 * The time of day, after the date unless that is today.
 * @param {string} time
 */
export function clock(time) {
  const date = new Date(time);
  const day = date.toDateString() === new Date().toDateString() ? "" : `${days.format(date)} `;
  return h(
    "time",
    { datetime: date.toISOString(), title: moment(time) },
    day + clocks.format(date),
  );
}

/**
 * `5 min ago`, which `refreshAges` keeps true.
 * @param {string} time
 */
export function age(time) {
  const datetime = new Date(time).toISOString();
  return h("time", { class: "age", datetime, title: moment(time) }, distance(time));
}

export function refreshAges() {
  for (const element of document.querySelectorAll("time.age")) {
    fill(element, distance(element.getAttribute("datetime") ?? ""));
  }
}

/** @param {string} time */
function distance(time) {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  if (Math.abs(seconds) < 120) return "just now";
  return seconds > 0 ? `${span(seconds)} ago` : `in ${span(-seconds)}`;
}

/**
 * `waiting_on_human` as `Waiting on human`
 * @param {string} name
 */
export function words(name) {
  return sentenceCase(name.replaceAll("_", " "));
}

/** @param {string} text */
export function sentenceCase(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** @param {unknown} error */
export function complaint(error) {
  const text = sentenceCase(error instanceof Error ? error.message : String(error));
  return /[.?!]$/.test(text) ? text : `${text}.`;
}

/**
 * The start of a value, on one line.
 * @param {unknown} value
 */
export function gist(value) {
  if (!isMap(value) || isExcerpt(value)) return brief(value);
  const rank = (/** @type {string} */ name) => Number(!MAIN_ARGUMENTS.includes(name));
  const names = Object.keys(value).sort((a, b) => rank(a) - rank(b));
  const parts = names.slice(0, 20).map((name) => {
    return rank(name) ? `${clipped(name, 40)}: ${brief(value[name])}` : brief(value[name]);
  });
  return clipped(parts.join(", "), GIST_LENGTH);
}

/**
 * @param {unknown} value
 * @returns {string}
 */
function brief(value) {
  if (value === null || value === undefined) return "";
  if (isExcerpt(value)) return brief(value.excerpt);
  return clipped(typeof value === "string" ? value : JSON.stringify(value), GIST_LENGTH);
}

/**
 * Whether the log shortened this value.
 * @param {unknown} value
 * @returns {value is { excerpt: unknown }}
 */
function isExcerpt(value) {
  return isMap(value) && Object.keys(value).sort().join() === "bytes,excerpt,sha256";
}
