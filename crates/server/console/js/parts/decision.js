/**
 * Approving and rejecting a ticket, and withdrawing an approval. The form is built once and only its
 * state changes, so whatever happens to the ticket meanwhile, no button comes to mean another thing.
 */

import { ApiError, gather, path, send } from "../api.js";
import { fill, h, redraw, set } from "../dom.js";
import { age } from "../format.js";
import { ticketAddress } from "../links.js";
import { OPEN_TICKETS, mayDecide } from "../tickets.js";
import { decisiveButton, enable, field, noteInput, requiredNote, submitter } from "./controls.js";
import { textBlock } from "./value.js";

/** @import { Page, Person, Ticket } from "../types.js" */

/** How far into the queue the next ticket is looked for. */
const LOOK_AHEAD = 200;

const OUTCOMES = {
  approved: ["good", "Approved", "The agent may now do this, once."],
  spent: ["good", "Approved", "The action has gone ahead."],
  rejected: ["bad", "Rejected", "The agent is given the note."],
  expired: ["plain", "Expired", "The agent must ask again."],
  closed: ["plain", "Closed", "It no longer needs a decision."],
};

const EARLIER = { approved: "Was approved", rejected: "Was rejected", withdrawn: "Withdrawn" };

/**
 * @param {Ticket} first
 * @param {Person} me
 * @param {(ticket: Ticket) => void} decided
 */
export function decision(first, me, decided) {
  const note = noteInput(first.id);
  const { submit, problem } = submitter();
  const approve = decisiveButton("Approve", () => submit(() => decide("approve")), "solid good");
  const reject = decisiveButton("Reject", () => submit(() => decide("reject")), "bad");
  const withdraw = decisiveButton("Withdraw", () => submit(() => decide("withdraw")), "bad");
  const outcome = h("div", { role: "status" });
  const next = h("a", { class: "button", href: "#/tickets", "data-key": "n" }, "To the queue");

  /** @param {"approve" | "reject" | "withdraw"} verb */
  async function decide(verb) {
    const text =
      verb === "reject"
        ? requiredNote(note, "A rejection needs a note. Tell the agent why, or what to do instead.")
        : note.value.trim() || null;
    decided(await send("POST", path`tickets/${first.id}/${verb}`, { note: text }).catch(doubt));
    next.focus();
    findNext();
  }

  async function findNext() {
    /** @type {Page<Ticket> | null} */
    const page = await gather("tickets", OPEN_TICKETS, LOOK_AHEAD).catch(() => null);
    const mine = page?.items.filter((own) => own.id !== first.id && mayDecide(own, me)) ?? [];
    const found = mine.find((own) => own.record > first.record) ?? mine[0];
    set(next, { href: found ? ticketAddress(found.id) : "#/tickets" });
    fill(next, found ? "Next ticket" : "To the queue");
  }

  /** @param {Ticket} ticket */
  function update(ticket) {
    const { status } = ticket;
    enable(approve, status === "open");
    enable(reject, status === "open");
    enable(withdraw, status === "approved");
    withdraw.hidden = status !== "approved";
    redraw(outcome, `${status} ${ticket.decisions.length}`, () => [
      earlierDecisions(ticket),
      outcomeOf(ticket),
    ]);
  }

  const form = [
    field("Note for the agent (needed to reject)", note),
    h("div", "actions halves", reject, set(approve, { "data-key": "a" })),
    problem,
  ];
  const isUndecided = first.status === "open" || first.status === "approved";
  const hasSay = isUndecided && mayDecide(first, me);
  const element = h(
    "section",
    { class: "card decision", "aria-label": "Decision" },
    hasSay && form,
    outcome,
    hasSay && withdraw,
    h("div", "decision-foot", h("p", "muted", deciders(first, me)), next),
  );
  findNext();
  return { element, update };
}

/**
 * A request without an answer may still have arrived.
 * @param {unknown} error
 */
function doubt(error) {
  if (!(error instanceof ApiError) || error.status !== 0) throw error;
  throw new Error("No answer came, so this may not be recorded. It is safe to try again.");
}

/**
 * Those that no longer stand.
 * @param {Ticket} ticket
 */
function earlierDecisions({ decisions, decided_by }) {
  return decisions.slice(0, decided_by ? -1 : undefined).map(({ decision, by, at, note }) => {
    const said = h("p", {}, h("strong", {}, EARLIER[decision]), " by ", by, ", ", age(at), ".");
    return h("div", "note plain", said, note && textBlock(note));
  });
}

/** @param {Ticket} ticket */
function outcomeOf({ status, decided_by, decided_at, note }) {
  if (status === "open") return null;
  const [tone, title, text] = OUTCOMES[status];
  const who = decided_by && decided_at && [decided_by, ", ", age(decided_at)];
  const byline = who && [tone === "plain" ? " after a decision by " : " by ", who];
  const said = h("p", {}, h("strong", {}, title), byline, ". ", text);
  return h("div", `note ${tone}`, said, note && textBlock(note));
}

/**
 * @param {Ticket} ticket
 * @param {Person} me
 */
function deciders(ticket, me) {
  if (ticket.prompt) return `This is asked at the prompt of ${ticket.prompt}, and only there.`;
  const named = ticket.groups.filter((group) => !ticket.approvers.includes(group));
  const groups = named.length ? ` (${named.join(", ")})` : "";
  const who = ticket.local ? "Any approver" : ticket.approvers.join(" or ") + groups;
  const bar = ticket.action.actor === me.name ? "it is your own action" : "you are not named";
  return [who, " may decide.", !mayDecide(ticket, me) && ` You cannot: ${bar}.`];
}
