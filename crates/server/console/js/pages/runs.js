/** The list of runs. */

import { h } from "../dom.js";
import { age, count } from "../format.js";
import { runAddress } from "../links.js";
import { feed } from "../parts/feed.js";
import { badge, empty, heading, meta } from "../parts/layout.js";

/** @import { Run, Visit } from "../types.js" */

/** @param {Visit} visit */
export function runsPage({ signal }) {
  const list = feed(signal, {
    route: "runs",
    query: {},
    key: (/** @type {Run} */ run) => run.id,
    address: (run) => runAddress(run.id),
    row: (run) => [
      h("span", "row-head", h("strong", {}, run.id), runBadge(run)),
      meta(
        age(run.updated),
        run.actor,
        count(run.step, "step"),
        run.refused > 0 && `${run.refused} refused`,
      ),
    ],
    matters: () => true,
    nothing: empty("No runs yet", "A run appears with an agent's first event."),
  });
  return [heading("Runs"), list];
}

/** @param {Run} run */
export function runBadge({ state, suspended }) {
  if (!suspended) return badge(state);
  return badge(suspended.cancelled ? "cancelled" : "suspended");
}
