// What lies between an agent's calls: the user's prompt, the ends of steps, and the reply.

import { wordError } from "../call.js";
import { Denied, GateError, NeedsApproval, passing } from "../errors.js";
import type { Link, Scope } from "../link.js";

/** Starts the text that sends a model back, which reaches it in the user's place. */
const OWN_WORDS = "[seamgate] ";

/**
 * The adapter's reports on one run. They throw `Stopped` if a rule objects. The native gate leaves
 * out those that the program makes itself.
 */
export class Turn {
  readonly #link: Link;
  readonly #scope: Scope;
  /** Its prompt is then a model's words, and its steps are part of the tool's. */
  readonly isInTool: boolean;

  constructor(link: Link, scope: Scope) {
    this.#link = link;
    this.#scope = scope;
    this.isInTool = Boolean(scope.isInTool ?? link.scope.isInTool);
  }

  async prompt(said: readonly string[]): Promise<void> {
    if (said.length > 0) await this.#report("prompt", { text: said.join("\n") });
  }

  /** Ends the step whose last call has this `id`. Gives the text that sends the model back. */
  async stepEnd(id: string): Promise<string | undefined> {
    try {
      await this.#report("step_end", { id });
      return undefined;
    } catch (stop) {
      if (stop instanceof Denied) return OWN_WORDS + stop.message;
      throw stop;
    }
  }

  /** Judges what is about to be shown as the reply. That is recorded only if it is stopped. */
  draft(text: string): Promise<void> {
    return this.#report("draft", { text });
  }

  reply(text: string): Promise<void> {
    return this.#report(this.isInTool ? "inner_reply" : "reply", { text });
  }

  async fail(error: unknown): Promise<void> {
    if (this.isInTool || error instanceof NeedsApproval) return;
    await this.#link.report(this.#scope.run, { report: "failure", error: wordError(error) });
  }

  /** So that the end of `gate.run`'s function does not end the run. */
  pause(): Promise<void> {
    return this.#report("pause");
  }

  /** Whether no part of the reply may be shown before its verdict. */
  async mayStopReply(): Promise<boolean> {
    const seam = this.isInTool ? "subagent_end" : "run_end";
    return (await this.#judgedSeams())?.includes(seam) ?? true;
  }

  /** Throws if the policy has rules that would have no effect, for the reason `why`. */
  async refuseUnreported(why: string): Promise<void> {
    const seams = this.isInTool ? [] : ((await this.#judgedSeams()) ?? []);
    const lost = seams.filter((seam) => seam !== "subagent_end").join(", ");
    const message = `seamgate cannot enforce the policy's rules at ${lost}: ${why}`;
    if (lost) throw new GateError(message, "policy");
  }

  #judgedSeams(): Promise<string[] | null> {
    return this.#link.line.queue(() => this.#link.native.judgedSeams());
  }

  async #report(report: string, fields: object = {}): Promise<void> {
    if (this.isInTool && report !== "inner_reply") return;
    const verdict = await this.#link.report(this.#scope.run, { report, ...fields });
    if (verdict) passing(verdict);
  }
}
