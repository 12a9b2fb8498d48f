// A native gate, with what its handles, runs and adapters share.

import { AsyncLocalStorage } from "node:async_hooks";
import { setTimeout as sleep } from "node:timers/promises";

import { copied, type Declared, type Prepared } from "./declared.js";
import { scratch, writeFlat } from "./flat.js";
import { Line } from "./line.js";
import { built, native, type NativeGate, type NativeRun, type NativeTool } from "./native.js";
import type { WaitOptions } from "./options.js";
import type { Ticket, Verdict } from "./types.js";
import { Flaw, snapshot } from "./values.js";

/** How often a ticket is looked at while it is waited for. */
const POLL_MS = 50;
/** Models choose the names that are checked, so the tools kept for them are bounded. */
const MAX_NAMED_TOOLS = 10_000;

/** The verdict on these arguments, or else on those in `scratch`, unless that takes waiting. */
type Checker = (args?: string) => Verdict | undefined;

/** Where a call is made. */
export interface Scope {
  readonly run: NativeRun;
  readonly durable: boolean;
  /** An agent that works here answers a model, and not the user. */
  readonly isInTool?: true;
  /** The call that an adapter has just let through, until a gated function has taken it up. */
  admitted?: { readonly tool: string; readonly args: string } | undefined;
  checkers?: WeakMap<NativeTool, Checker> | undefined;
}

/** The link of each `Gate`, and the scope of each `Run`, out of their users' sight. */
export const links = new WeakMap<object, Link>();
export const scopes = new WeakMap<object, Scope>();

export class Link {
  readonly native: NativeGate;
  readonly line = new Line();
  readonly storage = new AsyncLocalStorage<Scope>();
  /** The gate's own run, for calls made outside any other. */
  readonly ownScope: Scope = { run: new native.Run("{}"), durable: false };
  readonly declared = new Map<string, Declared>();
  readonly #named = new Map<string, NativeTool>();

  constructor(settings: object) {
    this.native = built("options", settings, (text) => new native.Gate(text));
  }

  get scope(): Scope {
    return this.storage.getStore() ?? this.ownScope;
  }

  check(name: string, args: unknown): Verdict | Promise<Verdict> {
    const { scope } = this;
    const declared = this.declared.get(name);
    const tool = declared?.tool ?? this.#toolNamed(name);
    const verdict = !declared?.validates && writeFlat(args) && this.#checker(scope, tool)();
    if (verdict) return verdict;
    const prepared = declared ? declared.prepare(args) : copied(args);
    return declared && prepared instanceof Promise
      ? this.#checkValidated(scope, declared, prepared)
      : this.#checkPrepared(scope, tool, prepared as Prepared);
  }

  send(run: NativeRun, event: object): Promise<Verdict> {
    return this.#tell<Verdict>(event, (text) => this.native.send(run, text));
  }

  /** The verdict on what an adapter has seen, unless that is left to the program. */
  report(run: NativeRun, report: object): Promise<Verdict | null> {
    return this.#tell<Verdict | null>(report, (text) => this.native.report(run, text));
  }

  ticket(id: string): Promise<Ticket> {
    return this.line.queue(() => this.native.ticket(id));
  }

  async wait(id: string, { timeoutMs = Infinity, signal }: WaitOptions): Promise<Ticket> {
    const deadline = performance.now() + timeoutMs;
    for (;;) {
      signal?.throwIfAborted();
      const ticket = await this.ticket(id);
      const left = deadline - performance.now();
      if (ticket.status !== "open" || !(left > 0)) return ticket;
      await sleep(Math.min(left, POLL_MS));
    }
  }

  async #tell<T>(event: object, work: (text: string) => Promise<string>): Promise<T | Verdict> {
    let text: string;
    try {
      text = snapshot(event, "event").text;
    } catch (error) {
      if (error instanceof Flaw) return refusal(error.message);
      throw error;
    }
    return this.line.queue<T>(() => work(text));
  }

  async #checkValidated(scope: Scope, declared: Declared, validating: Promise<Prepared>) {
    const prepared = await validating;
    if (prepared.suspect !== undefined) {
      const verdict = await this.#checkText(scope, declared.strictTool, prepared.suspect);
      if (["scope", "allowlist", "contract"].includes(verdict.code)) return verdict;
    }
    return this.#checkPrepared(scope, declared.tool, prepared);
  }

  #checkPrepared(scope: Scope, tool: NativeTool, prepared: Prepared) {
    return prepared.flaw === undefined
      ? this.#checkText(scope, tool, prepared.args.text)
      : refusal(prepared.flaw);
  }

  #checkText(scope: Scope, tool: NativeTool, args: string): Verdict | Promise<Verdict> {
    const later = () => this.native.check(scope.run, tool, args);
    return this.#checker(scope, tool)(args) ?? this.line.queue<Verdict>(later);
  }

  #checker(scope: Scope, tool: NativeTool): Checker {
    const kept = (scope.checkers ??= new WeakMap<NativeTool, Checker>()).get(tool);
    if (kept) return kept;
    const atOnce = this.native.checker(scope.run, tool, scratch);
    let last: Verdict;
    const checker: Checker = (args) => {
      if (!this.line.isClear) return undefined;
      const answer = args === undefined ? atOnce() : atOnce(args);
      if (answer === null) return undefined;
      if (answer !== true) last = Object.freeze(JSON.parse(answer) as Verdict);
      return last;
    };
    scope.checkers.set(tool, checker);
    return checker;
  }

  #toolNamed(name: string): NativeTool {
    let tool = this.#named.get(name);
    if (!tool) {
      if (this.#named.size === MAX_NAMED_TOOLS) this.#named.clear();
      this.#named.set(name, (tool = new native.Tool(name)));
    }
    return tool;
  }
}

function refusal(flaw: string): Verdict {
  return JSON.parse(native.refusal(flaw)) as Verdict;
}
