/**
 * What holds for every page: a lost connection, a broken policy edit, a halt. The banners lie over
 * the foot of the window, so that one appearing moves nothing.
 */

import { ApiError, get } from "./api.js";
import { h, redraw } from "./dom.js";
import { age, complaint } from "./format.js";
import { askToLift } from "./halt.js";
import { keepFresh, listen } from "./live.js";
import { button } from "./parts/controls.js";
import { textBlock } from "./parts/value.js";

/** @import { Halt } from "./types.js" */

/** An edit to the policy leaves no record, so it is asked about. */
const POLL_MS = 5000;

/**
 * @param {import("./types.js").Person} me
 * @param {AbortSignal} signal
 */
export function banners(me, signal) {
  const [connection, policy, halts] = [h("div"), h("div"), h("div")];
  const all = h("aside", { class: "banners", "aria-live": "polite" }, connection, policy, halts);

  let [isConnected, failure] = [true, ""];
  function showConnection() {
    const text = failure || (isConnected ? "" : "The connection is lost.");
    redraw(connection, text, () => {
      return text && h("p", "banner warn", text, " This page may be out of date. Trying again…");
    });
  }
  listen(signal, (state) => {
    isConnected = state;
    showConnection();
  });

  if (me.role === "approver") {
    const refresh = keepFresh(signal, {
      matters: (record) => record.event.startsWith("halt"),
      async load() {
        const [{ error }, { items }] = await Promise.all([get("policy"), get("halts")]);
        redraw(policy, error ?? null, () => error && policyBanner(error));
        redraw(halts, items, () => items.map(haltBanner));
        failure = "";
        showConnection();
      },
      failed(error) {
        failure = error instanceof ApiError && error.status >= 500 ? complaint(error) : "";
        showConnection();
      },
    });
    const polling = setInterval(() => document.hidden || refresh(), POLL_MS);
    signal.addEventListener("abort", () => clearInterval(polling));
  }

  const room = new ResizeObserver(() => {
    document.documentElement.style.setProperty("--banners", `${all.offsetHeight}px`);
  });
  room.observe(all);
  signal.addEventListener("abort", () => room.disconnect());
  return all;
}

/** @param {string} error */
function policyBanner(error) {
  const summary = "An edit broke the policy. The last good one is still in force.";
  return h("details", "banner warn", h("summary", {}, summary), textBlock(error));
}

/** @param {Halt} halt */
function haltBanner({ actor, by, at }) {
  const whose = actor === null ? "All work" : ["The work of ", actor];
  const text = h("span", {}, h("strong", {}, whose, " is halted"), ", by ", by, " ", age(at), ".");
  return h(
    "p",
    "banner bad",
    text,
    button("Lift", () => askToLift(actor)),
  );
}
