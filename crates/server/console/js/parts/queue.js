/**
 * A list of things that wait, oldest first. What arrives joins the end, and what someone settles
 * keeps its place until it is cleared, so no row ever moves under a finger.
 */

import { gather } from "../api.js";
import { add, fill, h } from "../dom.js";
import { button, submitter } from "./controls.js";
import { liveRegion } from "./layout.js";

const PAGE_SIZE = 50;

/**
 * @template Item
 * @param {AbortSignal} signal
 * @param {object} source
 * @param {string} source.route
 * @param {import("../api.js").Query} source.query
 * @param {(item: Item) => string | number} source.key
 * @param {(item: Item) => Node} source.row
 * @param {(record: import("../types.js").LogRecord) => boolean} source.matters
 * @param {HTMLElement} source.nothing
 */
export function queue(signal, { route, query, key, row, matters, nothing }) {
  const list = h("ul", "rows");
  /** @type {Map<string | number, HTMLElement>} */
  const rows = new Map();
  const { submit, problem } = submitter();
  const more = button("Show more", () => submit(showMore));
  const clear = button("Clear the settled", () => {
    sweep();
    list.closest("main")?.focus({ preventScroll: true });
  });
  const status = h("span", { class: "muted", role: "status" });
  let wanted = PAGE_SIZE;
  let latest = 0;

  async function load() {
    const turn = ++latest;
    /** @type {import("../types.js").Page<Item>} */
    const { items, next } = await gather(route, query, wanted);
    if (turn !== latest) return;
    const waiting = new Set(items.map(key));
    for (const [id, element] of rows) element.classList.toggle("settled", !waiting.has(id));
    for (const item of items.filter((own) => !rows.has(key(own)))) {
      const element = h("li", {}, row(item), h("span", "badge plain settled-mark", "Settled"));
      rows.set(key(item), element);
      add(list, element);
    }
    more.hidden = next === null;
    clear.classList.toggle("absent", rows.size === waiting.size);
    nothing.hidden = rows.size > 0;
    const said = `${items.length}${next === null ? "" : " or more"} waiting`;
    if (status.dataset.said !== said) fill(status, (status.dataset.said = said));
    if (document.hidden && !list.querySelector("textarea")) sweep();
  }

  function showMore() {
    wanted += PAGE_SIZE;
    return load();
  }

  function sweep() {
    for (const [id, element] of rows) {
      if (element.classList.contains("settled") && rows.delete(id)) element.remove();
    }
    clear.classList.add("absent");
    nothing.hidden = rows.size > 0;
  }

  const content = [h("div", "list-bar", status, clear), list, nothing, more, problem];
  return liveRegion(signal, content, { load, matters });
}
