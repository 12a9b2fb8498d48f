/** What several pages need to know about tickets. */

/** @import { LogRecord, Person, Ticket } from "./types.js" */
/** @typedef {{ tone: string, label: string, text: string }} Stake */

export const OPEN_TICKETS = { status: "open", brief: true };

/** @type {Map<unknown, Stake>} */
const TIERS = new Map([
  ["irreversible", { tone: "bad", label: "Cannot be undone", text: "This tool is irreversible." }],
  [
    "outbound",
    { tone: "bad", label: "Cannot be recalled", text: "This tool sends something to the outside." },
  ],
  ["reversible", { tone: "good", label: "Reversible", text: "What this tool does can be undone." }],
  ["read", { tone: "good", label: "Only reads", text: "This tool changes nothing." }],
]);

/**
 * What a wrong approval would cost, if that is known.
 * @param {Ticket} ticket
 * @returns {Stake | undefined}
 */
export function stakeOf({ loss, copy, tier }) {
  const byTier = TIERS.get(tier);
  if (!loss.length) return byTier;
  if (!copy?.kept) {
    return { tone: "bad", label: "Destroys work for good", text: copy?.text ?? "No copy is kept." };
  }
  // A copy brings back files, not whatever else an irreversible tool does.
  if (byTier?.tone === "bad") return { ...byTier, text: `${byTier.text} ${copy.text}` };
  return { tone: "warn", label: "Destroys work, keeps a copy", text: copy.text };
}

/**
 * Whether the server would take this person's decision.
 * @param {Ticket} ticket
 * @param {Person} me
 */
export function mayDecide(ticket, me) {
  const isNamed = ticket.local || ticket.approvers.includes(me.name);
  return me.role === "approver" && isNamed && !ticket.prompt && ticket.action.actor !== me.name;
}

/**
 * Whether a ticket may have opened or closed. The end of a turn closes some without naming them.
 * @param {LogRecord} record
 */
export function movesTickets(record) {
  return !!record.ticket || !["before_action", "after_action"].includes(record.event);
}
