/** A run's records, oldest first. */

import { gather } from "../api.js";
import { add, addFirst, fill, h } from "../dom.js";
import { button, submitter } from "./controls.js";
import { liveRegion } from "./layout.js";
import { recordRow } from "./record.js";

/** @import { LogRecord, Page } from "../types.js" */

const PAGE_SIZE = 30;
/** The timeline stops growing by itself at this length. */
const MAX_ROWS = 600;

/**
 * @param {AbortSignal} signal
 * @param {string} run
 * @param {number} [before] end just before this record, and not at the present
 */
export function timeline(signal, run, before) {
  const list = h("ol", "timeline");
  const { submit, problem } = submitter();
  const earlier = button("Show earlier steps", () => submit(showEarlier), "quiet");
  const latest = button("Skip to the latest steps", () => submit(showLatest), "quiet");
  const nothing = h("p", "muted", "Nothing came before.");
  /** @type {Page<LogRecord>["next"]} */
  let older = null;
  /** @type {number | undefined} */
  let newest;

  /**
   * @param {string} order
   * @param {string | number | null | undefined} cursor
   * @param {number} wanted
   * @returns {Promise<Page<LogRecord>>}
   */
  const read = (order, cursor, wanted) => gather("records", { run, order, cursor }, wanted);
  const rows = (/** @type {LogRecord[]} */ records) => {
    return records.map((record) => h("li", {}, recordRow(record, false)));
  };

  async function showLatest() {
    const { items, next } = await read("desc", before, PAGE_SIZE);
    [older, newest] = [next, items[0]?.seq ?? 0];
    fill(list, rows(items.reverse()));
    [earlier.hidden, latest.hidden] = [older === null, true];
    nothing.hidden = items.length > 0 || older !== null;
  }

  async function showEarlier() {
    const { items, next } = await read("desc", older, PAGE_SIZE);
    older = next;
    addFirst(list, rows(items.reverse()));
    if (older === null) list.querySelector("summary")?.focus();
    earlier.hidden = older === null;
  }

  async function load() {
    if (newest === undefined) return showLatest();
    if (before !== undefined || !latest.hidden) return;
    const { items, next } = await read("asc", newest, MAX_ROWS / 3);
    newest = items.at(-1)?.seq ?? newest;
    add(list, rows(items));
    nothing.hidden ||= items.length > 0;
    latest.hidden = next === null && (!items.length || list.childElementCount < MAX_ROWS);
  }

  const matters = (/** @type {LogRecord} */ record) => record.run === run;
  return liveRegion(signal, [earlier, list, nothing, latest, problem], { load, matters });
}
