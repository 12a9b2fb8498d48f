/** Shows the page that the address names. */

import { fill } from "./dom.js";
import { readAddress } from "./links.js";
import { chartsPage } from "./pages/charts.js";
import { logPage } from "./pages/log.js";
import { reportPage } from "./pages/report.js";
import { reviewPage } from "./pages/review.js";
import { runPage } from "./pages/run.js";
import { runsPage } from "./pages/runs.js";
import { ticketPage } from "./pages/ticket.js";
import { ticketsPage } from "./pages/tickets.js";
import { empty, heading } from "./parts/layout.js";

/** @import { Person, Visit } from "./types.js" */
/** @typedef {(visit: Visit) => import("./dom.js").Child} View */

/** @type {{ name: string, all: View, one?: View, forActors?: boolean }[]} */
const SECTIONS = [
  { name: "tickets", all: ticketsPage, one: ticketPage, forActors: true },
  { name: "review", all: reviewPage },
  { name: "runs", all: runsPage, one: runPage, forActors: true },
  { name: "log", all: logPage, forActors: true },
  { name: "charts", all: chartsPage },
  { name: "report", all: reportPage },
];

/** @param {Person} me */
export function sectionsFor(me) {
  return SECTIONS.filter((section) => section.forActors || me.role === "approver");
}

/**
 * @param {HTMLElement} main
 * @param {Person} me
 * @param {AbortSignal} signal
 * @param {(name: string) => void} arrived
 */
export function route(main, me, signal, arrived) {
  let visit = new AbortController();
  function show() {
    visit.abort();
    visit = new AbortController();
    const { name, id, query } = readAddress(location.hash);
    const section = sectionsFor(me).find((own) => own.name === name);
    const view = (id ? section?.one : section?.all) ?? missingPage;
    document.querySelector("dialog")?.close();
    // A search draws its page anew, and the field that was in use keeps the focus.
    const field = document.activeElement?.getAttribute("name");
    fill(main, view({ me, id, query, signal: visit.signal }));
    arrived(name);
    main.focus({ preventScroll: true });
    if (field) document.getElementsByName(field)[0]?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }
  addEventListener("hashchange", show, { signal });
  signal.addEventListener("abort", () => visit.abort());
  show();
}

function missingPage() {
  return [heading("Not found"), empty("There is no such page", "Choose one from the menu.")];
}
