/** What surrounds every page: the menu, the person's own controls and the banners. */

import { gather } from "./api.js";
import { banners } from "./banners.js";
import { fill, h, set } from "./dom.js";
import { refreshAges, words } from "./format.js";
import { askToHalt } from "./halt.js";
import { onKey, showShortcuts } from "./keys.js";
import { keepFresh } from "./live.js";
import { button, field, submitter } from "./parts/controls.js";
import { openDialog } from "./parts/dialog.js";
import { brand } from "./parts/layout.js";
import { route, sectionsFor } from "./router.js";
import { themeChooser } from "./theme.js";
import { OPEN_TICKETS, movesTickets } from "./tickets.js";

/** @import { Person } from "./types.js" */

const MAX_COUNTED = 99;
const AGES_MS = 20_000;

/**
 * @param {Person} me
 * @param {AbortSignal} signal
 * @param {() => Promise<void>} signOut
 */
export function shell(me, signal, signOut) {
  const main = h("main", { tabindex: -1 });
  const counter = h("span", "counter");
  const links = sectionsFor(me).map(({ name }, index) => {
    const attributes = { href: `#/${name}`, "data-key": index + 1 };
    return h("a", attributes, words(name), name === "tickets" && counter);
  });
  const controls = [
    me.role === "approver" && button("Halt", askToHalt, "quiet bad"),
    button(me.name, () => showAccount(me, signOut), "quiet account"),
  ];
  const menu = h("nav", { "aria-label": "Pages" }, links);
  fill(document.body, h("header", "top", brand(), menu, controls), main, banners(me, signal));

  let [page, waiting] = ["", ""];
  const retitle = () => (document.title = `${waiting && `(${waiting}) `}${page} · seamgate`);
  route(main, me, signal, (name) => {
    const current = links.find((link) => link.hash === `#/${name}`);
    for (const link of links) set(link, { "aria-current": link === current && "page" });
    page = current ? words(name) : "Not found";
    retitle();
  });
  keepFresh(signal, {
    matters: movesTickets,
    async load() {
      const { items, next } = await gather("tickets", OPEN_TICKETS, MAX_COUNTED);
      if (signal.aborted) return;
      waiting = items.length ? `${items.length}${next === null ? "" : "+"}` : "";
      fill(counter, waiting);
      retitle();
    },
  });

  const ageing = setInterval(refreshAges, AGES_MS);
  signal.addEventListener("abort", () => clearInterval(ageing));
  document.addEventListener("keydown", onKey, { signal });
}

/**
 * @param {Person} me
 * @param {() => Promise<void>} signOut
 */
function showAccount(me, signOut) {
  const { submit, problem } = submitter();
  openDialog(
    "Account",
    [
      h("p", {}, "Signed in as ", h("strong", {}, me.name), `, an ${me.role}.`),
      field("Theme", themeChooser()),
      h("p", {}, button("Keyboard shortcuts", showShortcuts)),
      problem,
    ],
    button("Sign out", () => submit(signOut)),
  );
}
