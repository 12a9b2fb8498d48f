/**
 * The only way that text gets into the page. Every string is shown as text with its hidden
 * characters spelt out, so no page has to know which of its fields an agent wrote.
 */

import { clipped, pieces, spelt } from "./text.js";

/** What could be longer than this goes through `parts/value.js`, which shows it whole. */
const MAX_INLINE_LENGTH = 4096;
const RIGHT_TO_LEFT =
  /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;

/** @typedef {Node | string | number | false | null | undefined | Children} Child */
/** @typedef {{ pop(): Child }} Children `Child[]`, which JSDoc cannot write within `Child`. */
/** @typedef {string | number | boolean | null | undefined | ((event: any) => unknown)} Attribute */
/** @typedef {Record<string, Attribute>} Attributes A function listens to the event of its name. */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | string} attributes or only the class
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return add(set(document.createElement(tag), attributes), children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes, ...children) {
  return add(
    set(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes),
    children,
  );
}

/**
 * @template {Element} Target
 * @param {Target} element
 * @param {Attributes | string} attributes
 */
export function set(element, attributes) {
  const named = typeof attributes === "string" ? { class: attributes || null } : attributes;
  for (const [name, value] of Object.entries(named)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value === false || value === null || value === undefined)
      element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : spelt(String(value)));
  }
  return element;
}

/**
 * @template {Element} Target
 * @param {Target} parent
 * @param {Child[]} children
 */
export function add(parent, ...children) {
  parent.append(fragment(children));
  return parent;
}

/**
 * @param {Element} parent
 * @param {Child[]} children
 */
export function addFirst(parent, ...children) {
  parent.prepend(fragment(children));
}

/**
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(fragment(children));
}

/** @type {WeakMap<Element, string>} */
const drawnFrom = new WeakMap();

/**
 * Fills `parent` only if `data` has changed, which leaves a selection or a focus within it alone.
 * @param {Element} parent
 * @param {unknown} data
 * @param {() => Child} draw
 */
export function redraw(parent, data, draw) {
  const signature = JSON.stringify(data);
  if (drawnFrom.get(parent) !== signature) fill(parent, draw());
  drawnFrom.set(parent, signature);
}

/**
 * Like `redraw`, for figures that change often: while the person is working in them, they wait.
 * @param {Element} parent
 * @param {unknown} data
 * @param {() => Child} draw
 */
export function redrawAtRest(parent, data, draw) {
  const selection = getSelection();
  const isSelected = selection?.isCollapsed === false && parent.contains(selection.anchorNode);
  if (!isSelected && !parent.matches(":focus-within")) redraw(parent, data, draw);
}

/**
 * `text` whole, keeping its line breaks.
 * @param {string} text
 */
export function lines(text) {
  return marked(text, true);
}

/**
 * @param {Child[]} children
 * @param {DocumentFragment} whole
 */
function fragment(children, whole = document.createDocumentFragment()) {
  for (const child of children) {
    if (Array.isArray(child)) fragment(child, whole);
    else if (child instanceof Node) whole.append(child);
    else if (child || child === 0) whole.append(inline(String(child)));
  }
  return whole;
}

/** @param {string} text */
function inline(text) {
  const shown = clipped(text, MAX_INLINE_LENGTH);
  const nodes = marked(shown, false);
  // Letters that run right to left would otherwise reorder the words beside them.
  return RIGHT_TO_LEFT.test(shown) ? h("bdi", { dir: "ltr" }, nodes) : nodes;
}

/**
 * @param {string} whole
 * @param {boolean} isBlock
 */
function marked(whole, isBlock) {
  const nodes = document.createDocumentFragment();
  for (const { kind, text } of pieces(whole, isBlock)) {
    if (kind === "plain") {
      nodes.append(text);
    } else {
      const mark = h("span", kind === "hidden" ? "unseen" : "line-end");
      mark.textContent = text;
      nodes.append(mark);
    }
  }
  return nodes;
}
