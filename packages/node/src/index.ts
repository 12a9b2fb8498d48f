/**
 * A deterministic gate for the actions of AI agents.
 *
 * `Gate` is the agent's handle, and cannot approve. `Operator` is the person's. The adapter for
 * the Vercel AI SDK is in `seamgate/ai`.
 *
 * @module
 */

export { Denied, GateError, NeedsApproval, NotExecuted, Stopped } from "./errors.js";
export { Gate, type Gated, type GateOptions } from "./gate.js";
export { Operator, type Remarks } from "./operator.js";
export type * from "./options.js";
export type { Run, RunOptions } from "./run.js";
export type { JsonSchema, StandardSchema } from "./schema.js";
export type * from "./types.js";
