/** The queue of open tickets, and the list of all. */

import { h } from "../dom.js";
import { age, gist } from "../format.js";
import { ticketAddress } from "../links.js";
import { feed } from "../parts/feed.js";
import { badge, empty, heading, meta, tabs } from "../parts/layout.js";
import { queue } from "../parts/queue.js";
import { OPEN_TICKETS, mayDecide, movesTickets, stakeOf } from "../tickets.js";

/** @import { Person, Ticket, Visit } from "../types.js" */

/** @param {Visit} visit */
export function ticketsPage({ me, query, signal }) {
  const showsAll = query.get("status") === "all";
  const address = (/** @type {Ticket} */ ticket) => ticketAddress(ticket.id);
  const source = {
    route: "tickets",
    key: (/** @type {Ticket} */ ticket) => ticket.id,
    matters: movesTickets,
    nothing: empty(
      showsAll ? "No tickets yet" : "Nothing is waiting",
      "When a rule asks about an agent's action, its ticket appears here.",
    ),
  };
  const list = showsAll
    ? feed(signal, {
        ...source,
        query: { status: "all", brief: true },
        address,
        row: (ticket) => ticketRow(ticket, badge(ticket.status), me),
      })
    : queue(signal, {
        ...source,
        query: OPEN_TICKETS,
        row(ticket) {
          const stake = stakeOf(ticket);
          const mark = stake && h("span", `badge ${stake.tone}`, stake.label);
          const link = { class: "row", href: address(ticket), "data-row": true };
          return h("a", link, ticketRow(ticket, mark, me));
        },
      });
  const choice = tabs("Which tickets", [
    ["Open", "#/tickets", !showsAll],
    ["All", "#/tickets?status=all", showsAll],
  ]);
  return [heading("Tickets", choice), list];
}

/**
 * @param {Ticket} ticket
 * @param {Node | undefined} mark
 * @param {Person} me
 */
function ticketRow(ticket, mark, me) {
  const { action, approvers } = ticket;
  const isForOthers = !ticket.local && !mayDecide(ticket, me);
  return [
    h("span", "row-head", h("strong", {}, action.tool), mark),
    h("span", "subject", gist(action.args)),
    meta(
      age(ticket.opened_at),
      isForOthers && `for ${approvers.join(" or ")}`,
      ticket.prompt && `asked at the prompt of ${ticket.prompt}`,
      action.actor,
      action.environment,
      ticket.rule,
    ),
  ];
}
