/** Requests to the server. */

import { parse } from "./json.js";

/** @import { Page } from "./types.js" */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Query */

const PATIENCE_MS = 60_000;
/** A search may answer with empty pages; this many are followed before the person is asked. */
const MAX_PAGES = 10;
/** The half of a session that only this origin holds. Its cookie goes to every port of the host. */
const KEY = "seamgate-key";

/** Tells of `expired` when the server no longer knows the session. */
export const session = new EventTarget();

export class ApiError extends Error {
  /**
   * @param {number} status 0 if there was no answer
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {() => void} changed is called when another tab signs in or out */
export function watchOtherTabs(changed) {
  addEventListener("storage", ({ key }) => key === KEY && changed());
}

/** @param {{ code: string } | { token: string }} proof */
export async function startSession(proof) {
  localStorage.setItem(KEY, (await send("POST", "session", proof)).key);
}

export async function endSession() {
  await send("DELETE", "session");
  localStorage.removeItem(KEY);
}

/**
 * A path whose inserted parts stay one segment each.
 * @param {TemplateStringsArray} fixed
 * @param {(string | number)[]} parts
 */
export function path(fixed, ...parts) {
  return String.raw(fixed, ...parts.map(encodeURIComponent));
}

/**
 * `?a=1`, without the values that are not set.
 * @param {Query} query
 */
export function search(query) {
  const given = Object.entries(query).filter(([, value]) => value || value === 0);
  const text = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return text && `?${text}`;
}

/**
 * @param {string} route
 * @param {Query} query
 */
export function get(route, query = {}) {
  return send("GET", route + search(query));
}

/**
 * @param {"GET" | "POST" | "DELETE"} method
 * @param {string} route
 * @param {object} [body]
 * @returns {Promise<any>}
 */
export async function send(method, route, body) {
  const response = await open(route, {
    method,
    headers: body && { "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  const text = await response.text().catch(unreachable);
  return text ? parse(text) : null;
}

/**
 * The answer, once its headers say that it is a success.
 * @param {string} route
 * @param {RequestInit} options
 */
export async function open(route, options) {
  const key = localStorage.getItem(KEY) ?? "";
  const headers = { ...options.headers, "X-Seamgate-Console": "1", "X-Seamgate-Key": key };
  const request = fetch(`v1/${route}`, { ...options, headers, cache: "no-store" });
  const response = await request.catch(unreachable);
  if (response.ok) return response;
  if (response.status === 401) session.dispatchEvent(new Event("expired"));
  const answer = await response.json().catch(() => null);
  const message = answer?.error?.message ?? `the server answered with status ${response.status}`;
  throw new ApiError(response.status, message);
}

/**
 * Follows a list's pages until it has `wanted` items, or meets one that `isKnown`.
 * @template Item
 * @param {string} route
 * @param {Query} query
 * @param {number} wanted
 * @param {(item: Item) => boolean} [isKnown]
 * @returns {Promise<Page<Item>>}
 */
export async function gather(route, query, wanted, isKnown = () => false) {
  /** @type {Page<Item>} */
  const found = { items: [], next: null };
  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const limit = Math.min(wanted - found.items.length, 200);
    /** @type {Page<Item>} */
    const page = await get(route, { ...query, limit, cursor: found.next ?? query.cursor });
    found.items.push(...page.items);
    found.next = page.next;
    if (page.next === null || found.items.length >= wanted || page.items.some(isKnown)) break;
  }
  return found;
}

/** @returns {never} */
function unreachable() {
  throw new ApiError(0, "the server cannot be reached");
}
