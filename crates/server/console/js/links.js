/** The addresses of the console's pages. */

import { path, search } from "./api.js";
import { h } from "./dom.js";

/** @param {string} id */
export const ticketAddress = (id) => path`#/tickets/${id}`;

/** @param {string} id */
export const runAddress = (id) => path`#/runs/${id}`;

/** @param {import("./api.js").Query} filter */
export const logAddress = (filter) => `#/log${search(filter)}`;

/** @param {string} id */
export const ticketLink = (id) => h("a", { href: ticketAddress(id) }, id);

/** @param {string} id */
export const runLink = (id) => h("a", { href: runAddress(id) }, id);

/** @param {string} rule */
export const ruleLink = (rule) => h("a", { href: logAddress({ rule }) }, rule);

/**
 * `#/runs/r1?a=b` in its parts.
 * @param {string} hash
 */
export function readAddress(hash) {
  const [, name = "", id = "", query] = /^#\/([^/?]*)\/?([^?]*)\??(.*)$/.exec(hash) ?? [];
  return { name: name || "tickets", id: decoded(id), query: new URLSearchParams(query) };
}

/** @param {string} text */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
