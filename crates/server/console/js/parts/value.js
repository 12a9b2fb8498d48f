/** Values shown whole, however large. */

import { add, fill, h, lines } from "../dom.js";
import { count } from "../format.js";
import { isMap } from "../json.js";
import { boundary } from "../text.js";

/** A longer text gets a box of its own to scroll in, so that it cannot bury the other arguments. */
const LONG_TEXT = 1500;
const SHORT_JSON = 60;
/** A long text is laid out in parts of this length, each as it comes into view. */
const PART_LENGTH = 8192;
/** A map with more names, or longer ones, is shown as one JSON text. */
const MAX_NAMES = 100;
const MAX_NAME_LENGTH = 200;
/** Without quotes, this text would pass for another type, or hide its spaces. */
const AMBIGUOUS = /^(?:|true|false|null|[-+.\d][\d.e+-]*|[ "].*|.* )$/i;

/**
 * A tool's arguments, or any other value, by name. Short ones come first.
 * @param {unknown} value
 */
export function namedValues(value) {
  if (!isMap(value)) return valueBlock(value);
  const names = Object.keys(value);
  if (!names.length) return h("p", "muted", "No arguments.");
  if (names.length > MAX_NAMES || names.some((name) => name.length > MAX_NAME_LENGTH)) {
    return valueBlock(value);
  }
  const rows = names.map((name) => {
    const block = valueBlock(value[name]);
    const isLong = block.classList.contains("long");
    const row = h("div", name === "command" ? "wide in-order" : "", h("dt", {}, name));
    if (isLong || block.querySelector(".line-end")) row.classList.add("wide");
    return { isLong, row: add(row, h("dd", {}, block)) };
  });
  rows.sort((a, b) => Number(a.isLong) - Number(b.isLong));
  return h(
    "dl",
    "values",
    rows.map(({ row }) => row),
  );
}

/** @param {unknown} value */
export function valueBlock(value) {
  const isBare = typeof value === "string" && (value.length > LONG_TEXT || !AMBIGUOUS.test(value));
  const block = textBlock(isBare ? value : asJson(value ?? null));
  block.classList.toggle("literal", !isBare);
  return block;
}

/** @param {unknown} value */
function asJson(value) {
  const line = JSON.stringify(value);
  return line.length <= SHORT_JSON ? line : JSON.stringify(value, null, 2);
}

/** @param {string} text */
export function textBlock(text) {
  if (text.length <= LONG_TEXT) return h("div", "text", lines(text));
  const size = count(text.length, "character");
  const box = h("div", { class: "scroller", tabindex: 0, role: "group", "aria-label": size });
  /** @type {Map<Element, string>} */
  const waiting = new Map();
  /** @param {Element} part */
  function layOut(part) {
    fill(part, lines(waiting.get(part) ?? ""));
    part.classList.remove("waiting");
    viewer.unobserve(part);
  }
  const viewer = new IntersectionObserver(
    (seen) => seen.forEach(({ isIntersecting, target }) => isIntersecting && layOut(target)),
    { rootMargin: "100%", scrollMargin: "100%" },
  );
  for (const part of parts(text)) waiting.set(h("div", "text waiting"), part);
  fill(box, [...waiting.keys()]);
  for (const part of waiting.keys()) viewer.observe(part);
  return h("div", "long", box, h("p", "muted", `${size}. Scroll the box to read them all.`));
}

/**
 * Cuts after a line where there is one.
 * @param {string} text
 */
function* parts(text) {
  for (let from = 0; from < text.length;) {
    let part = text.slice(from, boundary(text, from + PART_LENGTH));
    const lineEnd = part.lastIndexOf("\n") + 1;
    if (lineEnd > PART_LENGTH / 2) part = part.slice(0, lineEnd);
    yield part;
    from += part.length;
  }
}
