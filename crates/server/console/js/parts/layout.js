/** The pieces that pages are laid out with. */

import { fill, h } from "../dom.js";
import { complaint, words } from "../format.js";
import { keepFresh } from "../live.js";

/** @import { Child } from "../dom.js" */

const TONES = new Map(
  Object.entries({
    good: ["allow", "approved", "spent", "succeeded"],
    warn: ["ask", "open", "waiting_on_human", "suspended"],
    bad: ["deny", "rejected", "failed", "cancelled"],
    busy: ["planning", "executing"],
    odd: ["fault"],
  }).flatMap(([tone, states]) => states.map((state) => [state, tone])),
);

export function brand() {
  return h("span", "brand", h("img", { src: "icon.svg", alt: "" }), "seamgate");
}

/**
 * @param {Child} title
 * @param {Child[]} controls
 */
export function heading(title, ...controls) {
  return h("div", "heading", h("h1", {}, title), controls);
}

/**
 * @param {string} title
 * @param {Child[]} content
 */
export function card(title, ...content) {
  return h("section", "card", h("h2", {}, title), content);
}

/**
 * A verdict, or the state of a ticket or run.
 * @param {string} state
 */
export function badge(state) {
  return h("span", `badge ${TONES.get(state) ?? "plain"}`, words(state));
}

/**
 * Names and values; a row without a value is left out.
 * @param {[Child, Child][]} rows
 */
export function facts(rows) {
  const given = rows.filter(([, value]) => value || value === 0);
  const shown = given.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value)));
  return h("dl", "facts", shown);
}

/**
 * Small facts on one line.
 * @param {Child[]} parts
 */
export function meta(...parts) {
  return h(
    "span",
    "meta",
    parts.map((part) => part && h("span", {}, part)),
  );
}

/**
 * The first cell of each row heads it.
 * @param {string} label
 * @param {string[]} columns
 * @param {Child[][]} rows
 */
export function table(label, columns, rows) {
  const head = h(
    "tr",
    {},
    columns.map((name) => h("th", { scope: "col" }, name)),
  );
  const body = rows.map(([first, ...rest]) => {
    return h(
      "tr",
      {},
      h("th", { scope: "row" }, first),
      rest.map((cell) => h("td", {}, cell)),
    );
  });
  const whole = h("table", {}, h("thead", {}, head), h("tbody", {}, body));
  return h("div", { class: "table", tabindex: 0, role: "group", "aria-label": label }, whole);
}

/**
 * Links of which one is the page shown.
 * @param {string} label
 * @param {[name: string, href: string, isCurrent: boolean][]} choices
 */
export function tabs(label, choices) {
  const links = choices.map(([name, href, isCurrent]) => {
    return h("a", { href, "aria-current": isCurrent && "true" }, name);
  });
  return h("nav", { class: "tabs", "aria-label": label }, links);
}

/**
 * @param {string} title
 * @param {Child} hint
 */
export function empty(title, hint) {
  return h("div", "empty", h("strong", {}, title), h("p", {}, hint));
}

/**
 * Stands in for `content` until its first load succeeds, and keeps loading it from then on.
 * @param {AbortSignal} signal
 * @param {Child} content
 * @param {Parameters<typeof keepFresh>[1]} job
 */
export function liveRegion(signal, content, job) {
  const status = h("p", { class: "empty loading", role: "status" }, "Loading…");
  const region = h("div", "region", status);
  const problem = h("p", { class: "note bad", role: "alert" });
  let isShown = false;
  keepFresh(signal, {
    ...job,
    async load() {
      await job.load();
      if (!isShown) fill(region, content);
      isShown = true;
    },
    failed(error) {
      if (isShown || problem.dataset.said === complaint(error)) return;
      problem.dataset.said = complaint(error);
      fill(problem, complaint(error));
      fill(region, problem);
    },
  });
  return region;
}
