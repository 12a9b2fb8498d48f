// The SDK's approval pause, as it lies in a conversation's messages.

import type { ModelMessage, ToolApprovalResponse } from "ai" with { "resolution-mode": "import" };

import type { NeedsApproval } from "../errors.js";
import type { Gate } from "../gate.js";
import type { WaitOptions } from "../options.js";

/** The reason is all that a request can carry. No text of the model's can come first in it. */
export function reasonWithTicket(need: NeedsApproval): string {
  return `[${need.ticket}] ${need.message}`;
}

/** The ticket behind a `tool-approval-request`, if it was the gate that asked. */
export function ticketOf(request: { readonly reason?: string | undefined }): string | undefined {
  return /^\[(t_\w+)\] /.exec(request.reason ?? "")?.[1];
}

/** Whether the conversation has paused for this call before. */
export function isResumed(toolCallId: string, messages: readonly ModelMessage[]): boolean {
  const last = messages.at(-1);
  const woken = new Set(responses(last ? [last] : []).map((response) => response.approvalId));
  // Some providers use a call's id again later, by when the earlier call has its result.
  const isOver = partsOf(last).some(
    (part) => part.type === "tool-result" && part.toolCallId === toolCallId,
  );
  if (woken.size === 0 || isOver) return false;
  return requests(messages).some(
    (own) => own.toolCallId === toolCallId && woken.has(own.approvalId),
  );
}

/**
 * Waits until every ticket on which `messages` has paused is decided, and gives the messages to
 * resume with; or `undefined`, if one is still open after `timeoutMs`. Requests that are not the
 * gate's are left for you to answer.
 */
export async function afterApprovals(
  gate: Gate,
  messages: readonly ModelMessage[],
  options: WaitOptions = {},
): Promise<ModelMessage[] | undefined> {
  const answered = new Set(responses(messages).map((response) => response.approvalId));
  const waits = requests(messages).flatMap((request) => {
    const ticket = answered.has(request.approvalId) ? undefined : ticketOf(request);
    return ticket ? [{ approvalId: request.approvalId, ticket }] : [];
  });
  const tickets = await Promise.all(waits.map(({ ticket }) => gate.wait(ticket, options)));
  if (tickets.some((ticket) => ticket.status === "open")) return undefined;
  if (waits.length === 0) return [...messages];
  // A rejected call is woken too, so that the gate records its refusal and passes on the note.
  const content = waits.map(
    ({ approvalId }) => ({ type: "tool-approval-response", approvalId, approved: true }) as const,
  );
  // The SDK reads answers from the last message alone.
  const last = messages.at(-1);
  return last?.role === "tool"
    ? [...messages.slice(0, -1), { ...last, content: [...last.content, ...content] }]
    : [...messages, { role: "tool", content }];
}

type Part = Exclude<ModelMessage["content"], string>[number];

function partsOf(message: ModelMessage | undefined): readonly Part[] {
  return typeof message?.content === "object" ? message.content : [];
}

function requests(messages: readonly ModelMessage[]) {
  return messages.flatMap(partsOf).filter((part) => part.type === "tool-approval-request");
}

function responses(messages: readonly ModelMessage[]): ToolApprovalResponse[] {
  return messages.flatMap(partsOf).filter((part) => part.type === "tool-approval-response");
}
