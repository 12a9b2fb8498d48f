// The approval settings that an application has of its own.

import type { ModelMessage, ToolApprovalStatus, ToolSet } from "ai" with {
  "resolution-mode": "import",
};

/** What the SDK gives its `toolApproval` function. */
export interface ApprovalQuestion {
  readonly toolCall: {
    readonly toolCallId: string;
    readonly toolName: string;
    readonly input: unknown;
    readonly providerExecuted?: boolean | undefined;
  };
  readonly tools: ToolSet | undefined;
  readonly toolsContext: unknown;
  readonly runtimeContext: unknown;
  readonly messages: ModelMessage[];
}

type Status = Exclude<ToolApprovalStatus, string | undefined>;
type Asked<T> = (...args: unknown[]) => T | PromiseLike<T>;

/** What the SDK would have concluded. Given a `toolApproval` function, it consults nothing else. */
export async function ownApproval(setting: unknown, question: ApprovalQuestion): Promise<Status> {
  const status = await ownStatus(setting, question);
  return typeof status === "object" ? status : { type: status ?? "not-applicable" };
}

async function ownStatus(
  setting: unknown,
  question: ApprovalQuestion,
): Promise<ToolApprovalStatus> {
  if (typeof setting === "function") return (setting as Asked<ToolApprovalStatus>)(question);
  const { toolCall, tools, toolsContext, runtimeContext, messages } = question;
  const { toolName, toolCallId, input } = toolCall;
  const context = ownField(toolsContext, toolName);
  const forTool = ownField(setting, toolName) as ToolApprovalStatus | Asked<ToolApprovalStatus>;
  if (typeof forTool === "function") {
    return forTool(input, { toolCallId, messages, toolContext: context, runtimeContext });
  }
  if (forTool) return forTool;
  const needs = ownField(ownField(tools, toolName), "needsApproval") as boolean | Asked<boolean>;
  const asks =
    typeof needs === "function" ? await needs(input, { toolCallId, messages, context }) : needs;
  return asks ? "user-approval" : undefined;
}

/** A model chooses the name, which might be `constructor`. */
function ownField(holder: unknown, name: string): unknown {
  const fields = Object(holder) as Record<string, unknown>;
  return Object.hasOwn(fields, name) ? fields[name] : undefined;
}
