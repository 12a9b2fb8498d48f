/**
 * A list with the newest first. What arrives would push the rows down, so it waits behind a button
 * unless it is certain that nobody is about to press one.
 */

import { gather } from "../api.js";
import { add, addFirst, fill, h, redraw } from "../dom.js";
import { button, submitter } from "./controls.js";
import { liveRegion } from "./layout.js";

/** @import { Child } from "../dom.js" */
/** @import { LogRecord, Page } from "../types.js" */

const PAGE_SIZE = 50;
/** Past this many rows, new ones start the list afresh. */
const MAX_ROWS = 500;

/**
 * @template Item
 * @param {AbortSignal} signal
 * @param {object} source
 * @param {string} source.route
 * @param {import("../api.js").Query} source.query
 * @param {(item: Item) => string | number} source.key
 * @param {(item: Item) => Child} source.row
 * @param {(item: Item) => string} [source.address] makes each row a link
 * @param {(record: LogRecord) => boolean} source.matters
 * @param {HTMLElement} source.nothing
 */
export function feed(signal, { route, query, key, row, address, matters, nothing }) {
  const list = h("ul", "rows");
  /** @type {Map<string | number, HTMLElement>} */
  const rows = new Map();
  const { submit, problem } = submitter();
  const more = button("Show older", () => submit(showOlder));
  const reveal = button("Show new", () => {
    showNew();
    /** @type {HTMLElement | null} */ (list.querySelector("[data-row]"))?.focus();
  });
  const status = h("span", "muted");
  /** @type {Page<Item>} */
  let fresh = { items: [], next: null };
  /** @type {Page<Item>["next"] | undefined} */
  let older;

  const isShown = (/** @type {Item} */ item) => rows.has(key(item));
  const unseen = (/** @type {Item[]} */ items) => items.filter((item) => !isShown(item));

  /** @param {Item} item */
  function draw(item) {
    const element =
      rows.get(key(item)) ??
      (address ? h("a", { class: "row", href: address(item), "data-row": true }) : h("div"));
    rows.set(key(item), element);
    redraw(element, item, () => row(item));
    return element;
  }
  const drawAll = (/** @type {Item[]} */ items) => items.map((item) => h("li", {}, draw(item)));

  function showState() {
    const held = unseen(fresh.items).length;
    fill(reveal, `Show ${held}${held >= PAGE_SIZE ? "+" : ""} new`);
    reveal.classList.toggle("absent", !held);
    fill(status, rows.size > 0 || older === null ? "Newest first" : "None among the latest");
    more.hidden = older === null;
    nothing.hidden = rows.size > 0 || older !== null;
  }

  function showNew() {
    if (!fresh.items.some(isShown) || rows.size > MAX_ROWS) {
      rows.clear();
      fill(list);
      older = fresh.next;
    }
    addFirst(list, drawAll(unseen(fresh.items)));
    showState();
  }

  async function showOlder() {
    /** @type {Page<Item>} */
    const { items, next } = await gather(route, { ...query, cursor: older }, PAGE_SIZE);
    older = next;
    add(list, drawAll(unseen(items)));
    showState();
  }

  function isLeftAlone() {
    const isInUse = list.matches(":hover, :focus-within") || list.querySelector("[open]");
    return !isInUse && scrollY === 0 && !matchMedia("(any-pointer: coarse)").matches;
  }

  async function load() {
    fresh = await gather(route, query, PAGE_SIZE, isShown);
    fresh.items.filter(isShown).forEach(draw);
    const hasNew = unseen(fresh.items).length > 0;
    if (older === undefined || (hasNew && (!rows.size || isLeftAlone()))) showNew();
    else showState();
  }

  const content = [h("div", "list-bar", status, reveal), list, nothing, more, problem];
  return liveRegion(signal, content, { load, matters });
}
