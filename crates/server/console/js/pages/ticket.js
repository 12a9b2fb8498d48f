/** One ticket: what would happen, what could not be undone, and the decision. */

import { ApiError, get, path } from "../api.js";
import { add, fill, h, redraw } from "../dom.js";
import { age, moment } from "../format.js";
import { ruleLink, runLink } from "../links.js";
import { decision } from "../parts/decision.js";
import { badge, card, facts, liveRegion } from "../parts/layout.js";
import { timeline } from "../parts/timeline.js";
import { namedValues, textBlock } from "../parts/value.js";
import { movesTickets, stakeOf } from "../tickets.js";

/** @import { Run, Ticket, Visit } from "../types.js" */

const DEEDS = new Map([
  ["Bash", "Run a command"],
  ["Read", "Read a file"],
  ["Write", "Write a file"],
  ["Edit", "Edit a file"],
  ["WebFetch", "Fetch a web page"],
  ["prompt", "Take this prompt"],
  ["step_end", "Finish this step"],
  ["subagent_end", "Take a sub-agent's answer"],
  ["run_end", "End the run with this reply"],
]);

/** How many lost things are shown before the rest is folded away. */
const LOSSES_SHOWN = 20;

/** These mostly repeat the command, so they wait among the details. */
const COMMAND_EFFECT = /^(run|does) /;

/** @param {Visit} visit */
export function ticketPage({ me, id, signal }) {
  const page = h("article", "ticket");
  const state = h("span");
  /** @type {ReturnType<typeof decision> | undefined} */
  let form;
  let run = "";
  let stage = 0;

  /** @param {Ticket} ticket */
  function update(ticket) {
    // Answers can overtake each other, but a ticket only ever gains decisions, and then ends.
    const isLive = ticket.status === "open" || ticket.status === "approved";
    const reached = 2 * ticket.decisions.length + (isLive ? 0 : 1);
    if (reached < stage) return;
    stage = reached;
    redraw(state, ticket.status, () => badge(ticket.status));
    form?.update(ticket);
  }

  async function load() {
    /** @type {Ticket} */
    const ticket = await get(path`tickets/${id}`, { brief: !!form });
    if (!form) {
      run = ticket.run;
      const labels = await labelsOf(run);
      form = decision(ticket, me, update);
      const earlier = card("Before this", timeline(signal, run, ticket.record));
      fill(
        page,
        h(
          "div",
          "stack",
          title(ticket, state),
          stakes(ticket, labels),
          action(ticket),
          form.element,
        ),
        h("div", "stack", earlier, details(ticket)),
      );
    }
    update(ticket);
  }

  return liveRegion(signal, page, {
    load,
    matters: (record) => record.ticket === id || (record.run === run && movesTickets(record)),
  });
}

/**
 * A sub-agent's labels are kept by the run above it. A ticket can outlive its run.
 * @param {string} id
 * @returns {Promise<string[]>}
 */
async function labelsOf(id) {
  const read = (/** @type {string} */ own) => {
    return get(path`runs/${own}`).catch((error) => {
      if (!(error instanceof ApiError && error.status === 404)) throw error;
    });
  };
  /** @type {Run | undefined} */
  const run = await read(id);
  return (run?.parent ? await read(run.parent) : run)?.labels ?? [];
}

/**
 * @param {Ticket} ticket
 * @param {Node} state
 */
function title({ action: { tool, actor, environment } }, state) {
  const who = [h("strong", {}, actor ?? "An agent"), environment && [" in ", environment]];
  return h(
    "header",
    "ticket-title",
    h("div", "row-head", h("p", {}, who, " asks to"), state),
    h("h1", {}, DEEDS.get(tool) ?? ["Call ", h("span", "name", tool)]),
  );
}

/**
 * @param {Ticket} ticket
 * @param {string[]} labels
 */
function stakes(ticket, labels) {
  const { tone, label, text } = stakeOf(ticket) ?? {
    tone: "plain",
    label: "May not be reversible",
    text: "The policy does not say whether this can be undone.",
  };
  const warning = "This run has read untrusted text, which may be steering it.";
  return h(
    "div",
    `note stakes ${tone}`,
    h("strong", {}, label),
    losses(ticket),
    h("p", {}, text),
    labels.includes("untrusted") && h("p", {}, warning),
  );
}

/** @param {Ticket} ticket */
function losses({ loss, loss_count, has_unlisted_loss }) {
  const rest = loss.slice(LOSSES_SHOWN);
  const total = `${has_unlisted_loss ? "More than " : ""}${loss_count} things would be lost.`;
  const folded = h("details", {}, h("summary", {}, `The other ${rest.length}`));
  folded.addEventListener("toggle", () => add(folded, bullets(rest)), { once: true });
  return [
    (loss_count > 1 || has_unlisted_loss) && h("p", {}, total),
    bullets(loss.slice(0, LOSSES_SHOWN)),
    rest.length > 0 && folded,
  ];
}

/** @param {Ticket} ticket */
function action({ action: { args, cwd }, effects, reason }) {
  return h(
    "section",
    { class: "card", "aria-label": "The action" },
    namedValues(args),
    facts([
      ["In folder", cwd && textBlock(cwd)],
      ["Touches", bullets(effects.filter((effect) => !COMMAND_EFFECT.test(effect)))],
      ["Why it asks", reason],
    ]),
  );
}

/** @param {string[]} items */
function bullets(items) {
  return (
    items.length > 0 &&
    h(
      "ul",
      "bullets in-order",
      items.map((item) => h("li", {}, item)),
    )
  );
}

/** @param {Ticket} ticket */
function details({ id, run, step, rule, input, action, effects, opened_at, expires_at }) {
  return card(
    "Details",
    facts([
      ["Ticket", id],
      ["Tool", [action.tool, action.version && [", version ", action.version]]],
      ["Effects", bullets(effects)],
      ["Rule", ruleLink(rule)],
      ["Fired on", input && textBlock(input)],
      ["Run", [runLink(run), `, step ${step}`]],
      ["Opened", age(opened_at)],
      ["Expires", moment(expires_at)],
    ]),
  );
}
