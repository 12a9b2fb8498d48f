/** One run: its state, its timeline, and resuming or cancelling it. */

import { get, path, send } from "../api.js";
import { add, fill, h, redraw } from "../dom.js";
import { age, count } from "../format.js";
import { logAddress, runLink, ticketLink } from "../links.js";
import { button, enable } from "../parts/controls.js";
import { confirm } from "../parts/dialog.js";
import { card, facts, heading, liveRegion } from "../parts/layout.js";
import { timeline } from "../parts/timeline.js";
import { valueBlock } from "../parts/value.js";
import { runBadge } from "./runs.js";

/** @import { Child } from "../dom.js" */
/** @import { Run, Visit } from "../types.js" */

const STEERING = {
  resume: {
    title: "Resume the run",
    text: "It may act again, and each ceiling's allowance starts anew.",
    verb: "Resume the run",
    tone: "primary",
  },
  cancel: {
    title: "Cancel the run",
    text: "This ends it for good, and closes its tickets.",
    verb: "Cancel the run",
    tone: "bad",
  },
};

/** @param {Visit} visit */
export function runPage({ me, id, signal }) {
  const [state, suspension, summary, saved] = [h("span"), h("div"), h("div"), h("div")];
  /** @type {Map<string, HTMLElement>} */
  const cells = new Map();

  /** @param {"resume" | "cancel"} verb */
  function steer(verb) {
    const act = (/** @type {string | null} */ note) => {
      return send("POST", path`runs/${id}/${verb}`, { note });
    };
    confirm({ ...STEERING[verb], act });
  }
  const resume = button("Resume", () => steer("resume"));
  const cancel = button("Cancel", () => steer("cancel"), "bad");

  /** @type {unknown} */
  let checkpoint = null;
  const opener = h("details", { hidden: true }, h("summary", {}, "Last checkpoint"), saved);
  opener.addEventListener("toggle", () => fill(saved, opener.open && valueBlock(checkpoint)));

  async function load() {
    /** @type {Run} */
    const run = await get(path`runs/${id}`);
    const { suspended } = run;
    redraw(state, [run.state, suspended], () => runBadge(run));
    redraw(suspension, suspended, () => {
      return suspended && h("p", "note warn", suspended.reason, " (", suspended.rule, ")");
    });
    enable(resume, !!suspended && !suspended.cancelled);
    enable(cancel, !suspended?.cancelled);
    checkpoint = run.checkpoint ?? null;
    opener.hidden = checkpoint === null;
    // Each fact is redrawn alone, so that a link keeps the focus while the counts change.
    const rows = factsOf(run);
    if (!cells.size) {
      for (const [name] of rows) cells.set(name, h("span", "cell"));
      add(summary, facts([...cells]));
    }
    for (const [name, data, draw] of rows) {
      redraw(cells.get(name) ?? summary, data, () => (data ? draw(data) : null));
    }
  }

  const search = h("a", { href: logAddress({ run: id }) }, "Search its records");
  const about = card("Summary", summary, opener, h("p", {}, search));
  const content = [
    heading(
      ["Run ", h("span", "name", id)],
      state,
      me.role === "approver" && h("div", "actions", resume, cancel),
    ),
    suspension,
    h("div", "run", about, card("Timeline", timeline(signal, id))),
  ];
  return liveRegion(signal, content, { load, matters: (record) => record.run === id });
}

/**
 * @param {Run} run
 * @returns {[name: string, text: string | null, draw: (text: string) => Child][]}
 */
function factsOf(run) {
  const { actions, cost } = run.used;
  const steps = `${count(run.step, "step")}, ${actions} let through, ${run.refused} refused`;
  return [
    ["Waits on", run.open_ticket, ticketLink],
    ["Actor", run.actor, String],
    ["Environment", run.environment, String],
    ["Part of", run.parent, runLink],
    ["Actions", steps, String],
    ["Cost", Number(cost) ? cost : null, String],
    ["Has read", run.labels.join(", "), String],
    ["Started", run.started, age],
    ["Last event", run.updated, age],
  ];
}
