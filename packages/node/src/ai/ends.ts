// Hears how the SDK's calls end. A setting such as `onEnd` would displace the program's own, or be
// displaced by it, so this listens as a telemetry integration. It sends nothing anywhere.

import type { Telemetry } from "ai" with { "resolution-mode": "import" };

import { isOutage } from "../errors.js";
import type { Steps } from "./steps.js";
import type { Turn } from "./turn.js";

const DISPLACED = "your `prepareStep` has displaced the gate's. Give it to `gated` as an option.";

/** By the tools that `gated` has given out. */
const watched = new WeakMap<object, Steps>();
/** A stream that nobody reads to its end is never reported, so the oldest are forgotten. */
const MAX_CALLS = 10_000;
const calls = new Map<string, { readonly steps: Steps; readonly turn: Turn }>();

/** Ends the run of each call that is made with `tools`, or with any of them. */
export function watch(tools: object, steps: Steps): void {
  for (const own of [tools, ...(Object.values(tools) as object[])]) watched.set(own, steps);
  const integrations = (globalThis.AI_SDK_TELEMETRY_INTEGRATIONS ??= []);
  if (!integrations.includes(listener)) integrations.push(listener);
}

const listener: Telemetry = {
  onStart(event) {
    const tools = Object("tools" in event && event.tools) as Record<string, object>;
    const steps = [tools, ...Object.values(tools)].map((own) => watched.get(own)).find(Boolean);
    if (!steps) return;
    steps.isWatched = true;
    if (calls.size >= MAX_CALLS) calls.delete(calls.keys().next().value ?? "");
    calls.set(event.callId, { steps, turn: steps.turn() });
  },

  async executeLanguageModelCall({ callId, execute }) {
    const call = calls.get(callId);
    if (call && !call.steps.isPrepared) await call.turn.refuseUnreported(DISPLACED);
    return execute();
  },

  async onEnd(event) {
    const turn = ended(event.callId);
    if (!turn || turn.isInTool || !("stoppedBy" in event)) return;
    const waits = event.stoppedBy === "approval" || event.stoppedBy === "tool-without-execute";
    await (waits ? turn.pause() : turn.reply(event.text));
  },

  async onAbort({ callId }) {
    await ended(callId)?.fail(new Error("it was aborted"));
  },

  async onError(event) {
    const { callId, error } = event as { callId: string; error: unknown };
    const turn = ended(callId);
    await (isOutage(error) ? turn?.pause() : turn?.fail(error));
  },
};

function ended(callId: string): Turn | undefined {
  const call = calls.get(callId);
  calls.delete(callId);
  return call?.turn;
}
