/** What the server sends, as far as the console reads it. */

/**
 * @template Item
 * @typedef {{ items: Item[], next: string | number | null }} Page
 */

/** @typedef {{ name: string, role: "approver" | "actor" }} Person */

/**
 * What a page is given.
 * @typedef {object} Visit
 * @property {Person} me
 * @property {string} id the part of the address after the page's name
 * @property {URLSearchParams} query
 * @property {AbortSignal} signal ends when the person leaves the page
 */

/**
 * @typedef {object} Action
 * @property {string} tool
 * @property {string | null} version
 * @property {unknown} args
 * @property {string | null} cwd
 * @property {string | null} actor
 * @property {string | null} environment
 */

/**
 * @typedef {object} TicketDecision
 * @property {"approved" | "rejected" | "withdrawn"} decision
 * @property {string} by
 * @property {string} at
 * @property {string | null} note
 */

/**
 * @typedef {object} Ticket
 * @property {string} id
 * @property {string} run
 * @property {number} step
 * @property {Action} action
 * @property {string} rule
 * @property {string | null} input
 * @property {string} reason
 * @property {string[]} loss
 * @property {number} loss_count
 * @property {boolean} has_unlisted_loss
 * @property {string | null} prompt the host at whose own prompt it is asked
 * @property {TicketDecision[]} decisions
 * @property {string | null} tier
 * @property {string[]} effects
 * @property {{ kept: boolean, text: string } | null} [copy]
 * @property {string[]} approvers
 * @property {string[]} groups
 * @property {boolean} local no rule named an approver
 * @property {"open" | "approved" | "rejected" | "spent" | "expired" | "closed"} status
 * @property {string | null} decided_by
 * @property {string | null} decided_at
 * @property {string | null} note
 * @property {string} opened_at
 * @property {string} expires_at
 * @property {number} record
 */

/**
 * @typedef {object} Run
 * @property {string} id
 * @property {string} state
 * @property {string | null} actor
 * @property {string | null} environment
 * @property {string | null} parent
 * @property {string} root
 * @property {string} started
 * @property {string} updated
 * @property {number} step
 * @property {string[]} labels
 * @property {{ actions: number, cost: string }} used
 * @property {number} refused
 * @property {string | null} open_ticket
 * @property {{ rule: string, reason: string, cancelled: boolean } | null} suspended
 * @property {unknown} [checkpoint]
 */

/**
 * A field typed `unknown` may be an excerpt in place of a text.
 * @typedef {object} LogRecord
 * @property {number} seq
 * @property {string} time
 * @property {string} event
 * @property {string} run
 * @property {string | null} actor
 * @property {string | null} tool
 * @property {unknown} args
 * @property {unknown} [text]
 * @property {unknown} [result]
 * @property {unknown} [error]
 * @property {Change[]} [changes]
 * @property {number} [more_changes] how many changes are not listed
 * @property {boolean} [unjudged]
 * @property {string} decision
 * @property {string} code
 * @property {string | null} rule
 * @property {string | null} ticket
 * @property {{ kind: string, message: string } | null} fault
 * @property {Watcher[]} [watched]
 */

/**
 * @typedef {object} Change What an action did to a file.
 * @property {string} path
 * @property {"created" | "modified" | "deleted"} change
 * @property {boolean} lost content is gone that existed nowhere else
 * @property {boolean} kept an undo can bring back what was there
 */

/** @typedef {{ rule: string, role: string, decision: string }} Watcher A flag or shadow rule. */

/** @typedef {{ actor: string | null, by: string, at: string }} Halt */

/**
 * @typedef {object} Review
 * @property {number} seq
 * @property {"sample" | "flag"} why
 * @property {string[]} rules
 * @property {LogRecord} record
 * @property {LogRecord | null} effect
 */

/** @typedef {{ allow: number, defer: number, ask: number, deny: number }} Verdicts */

/**
 * @typedef {object} Period
 * @property {string} start
 * @property {Verdicts} verdicts
 * @property {number} faults
 * @property {number} tools
 * @property {number} new_tools
 * @property {number} undeclared_tools
 * @property {Record<string, number>} rules
 */

/**
 * @typedef {object} History
 * @property {"hour" | "day"} step
 * @property {Period[]} periods
 * @property {Verdicts} verdicts
 * @property {string[]} bounds
 */

/** @typedef {History & { rules: string[] }} Stats */
/** @typedef {{ count: number, median: number, p90: number, p99: number, max: number }} Spread */
/** @typedef {{ name: string, cost: number }} Cost */

/**
 * @typedef {object} Habit A rule whose asks are nearly always approved.
 * @property {string} rule
 * @property {string} tool
 * @property {number} asked
 * @property {number} approved
 * @property {number} ends
 * @property {{ place: string, yaml: string }[]} changes
 * @property {string | null} note
 */

/**
 * @typedef {object} Findings
 * @property {number} records
 * @property {({ rule: string, last: string } & Record<RuleCount, number>)[]} rules
 * @property {{ rule: string, would_deny: number, would_ask: number, faults: number }[]} shadow
 * @property {string[]} never_fired
 * @property {string | null} policy_error
 * @property {Habit[]} nearly_always_approved
 * @property {Record<ApprovalCount, number> & { wait_ms: Spread | null }} approvals
 * @property {{ run: string, actor: string | null, denied: number, rules: string[] }[]} leaning
 * @property {{ kind: string, count: number, message: string, last: string }[]} faults
 * @property {{ total: number, actors: Cost[], tools: Cost[], runs: Cost[] }} cost
 * @property {Spread | null} latency_us
 * @property {ToolUse[]} tools
 */

/** @typedef {"denied" | "asked" | "approved" | "rejected" | "allowed" | "flagged"} RuleCount */
/** @typedef {"opened" | "approved" | "at_prompt" | "rejected" | "withdrawn"} ApprovalCount */
/**
 * @typedef {object} ToolUse
 * @property {string} tool
 * @property {number} calls
 * @property {string} first_seen
 * @property {boolean} new
 * @property {boolean} undeclared
 */
/** @typedef {History & Findings} Report */

export {};
