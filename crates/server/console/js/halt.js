/** Stopping all work, and letting it go on. */

import { send } from "./api.js";
import { h } from "./dom.js";
import { field } from "./parts/controls.js";
import { confirm } from "./parts/dialog.js";

export function askToHalt() {
  const input = h("input", { autocapitalize: "none", spellcheck: "false" });
  confirm({
    title: "Halt work",
    text: "Every action is refused until someone lifts the halt. What is already running goes on.",
    fields: field("Actor (leave empty for all)", input),
    verb: "Halt work",
    tone: "bad",
    act: (note) => send("POST", "halts", { actor: input.value.trim() || null, note }),
  });
}

/** @param {string | null} actor */
export function askToLift(actor) {
  confirm({
    title: "Lift the halt",
    text: actor === null ? "This lifts every halt, of every actor." : [actor, " may act again."],
    verb: "Lift the halt",
    tone: "primary",
    act: (note) => send("POST", "halts/lift", { actor, note }),
  });
}
