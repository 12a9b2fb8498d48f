// The SDK's loop, with the gate before each request to the model and after its answer.

import type {
  LanguageModel,
  LanguageModelMiddleware,
  ModelMessage,
  PrepareStepFunction,
  ToolSet,
} from "ai" with { "resolution-mode": "import" };

import type { Turn } from "./turn.js";

type Prepare = PrepareStepFunction<ToolSet>;
type Step = Parameters<Prepare>[0];
type Streamed = Awaited<ReturnType<NonNullable<LanguageModelMiddleware["wrapStream"]>>>;
type Part = Streamed["stream"] extends ReadableStream<infer Own> ? Own : never;

/** The steps of the calls that are made with one `gated` set of tools. */
export class Steps {
  /** Whether the SDK has used `prepare`, which a program's own `prepareStep` may displace. */
  isPrepared = false;
  /** Whether the SDK tells of its calls' ends. It does not with telemetry of the program's own. */
  isWatched = false;
  readonly turn: () => Turn;
  readonly #theirs: Prepare | undefined;
  readonly #outages = new WeakMap<object, Error>();

  constructor(turn: () => Turn, theirs: Prepare | undefined) {
    this.turn = turn;
    this.#theirs = theirs;
  }

  /** Ends the call on `messages` before the model hears of a tool that is still to run. */
  hold(messages: readonly ModelMessage[], outage: Error): void {
    this.#outages.set(messages, outage);
  }

  /** Its type names no tools and no context, so that it fits whichever the call has. */
  readonly prepare = async (given: object): Promise<{ readonly model: LanguageModel }> => {
    const step = given as Step;
    this.isPrepared = true;
    const outage = this.#outages.get(step.initialMessages);
    this.#outages.delete(step.initialMessages);
    if (outage) throw outage;
    const turn = this.turn();
    const call = lastCall(step);
    const note = call === undefined ? undefined : await turn.stepEnd(call);
    await turn.prompt(said(step));
    const theirs = await this.#theirs?.(step);
    const model = await this.#judged(theirs?.model ?? step.model, turn);
    if (note === undefined) return { ...theirs, model };
    const sentBack = { role: "user", content: note } as const;
    const messages = [...(theirs?.messages ?? step.messages), sentBack];
    return { ...{ ...theirs, messages }, model };
  };

  /** `model`, with its reply judged before the SDK has it. */
  async #judged(model: LanguageModel, turn: Turn): Promise<LanguageModel> {
    const holds = await turn.mayStopReply();
    // Where the SDK tells of the end, that is recorded then, after what the program reports.
    const isLeft = this.isWatched && !turn.isInTool;
    if (!holds && isLeft) return model;
    const judge = (text: string) => (isLeft ? turn.draft(text) : turn.reply(text));
    const middleware: LanguageModelMiddleware = {
      async wrapGenerate({ doGenerate }) {
        const answer = await doGenerate();
        const texts = answer.content.flatMap((part) => (part.type === "text" ? [part.text] : []));
        if (!answer.content.some(isAction)) await judge(texts.join(""));
        return answer;
      },
      async wrapStream({ doStream }) {
        const answer = await doStream();
        return { ...answer, stream: answer.stream.pipeThrough(judging(holds, judge)) };
      },
    };
    const { gateway, wrapLanguageModel } = await import("ai");
    const provider = globalThis.AI_SDK_DEFAULT_PROVIDER ?? gateway;
    const resolved = typeof model === "string" ? provider.languageModel(model) : model;
    return wrapLanguageModel({ model: resolved, middleware });
  }
}

/** Passes a model's stream on. If it `holds`, text waits for its verdict, or for a tool's call. */
function judging(holds: boolean, judge: (text: string) => Promise<void>) {
  const held: Part[] = [];
  let [text, isReply] = ["", true];
  return new TransformStream<Part, Part>({
    transform(part, out) {
      if (part.type === "text-delta") text += part.delta;
      isReply &&= !isAction(part);
      const shows = part.type === "text-start" || part.type === "raw";
      const waits = held.length > 0 || part.type === "finish" || (holds && shows);
      held.push(part);
      if (!isReply || !waits) for (const own of held.splice(0)) out.enqueue(own);
    },
    async flush(out) {
      if (isReply) await judge(text);
      for (const own of held) out.enqueue(own);
    },
  });
}

function isAction(part: { readonly type: string; readonly providerExecuted?: boolean }): boolean {
  return part.type === "tool-call" && !part.providerExecuted;
}

/** The id of the last call in the batch that has just ended, if one has. */
function lastCall({ messages, experimental_steeringMessages: steering }: Step): string | undefined {
  const last = messages.at(-1 - (steering?.length ?? 0));
  if (last?.role !== "tool") return undefined;
  return last.content.findLast((part) => part.type === "tool-result")?.toolCallId;
}

/** The texts of the user's messages that the model has yet to answer. */
function said({ stepNumber, messages, experimental_steeringMessages: steering }: Step): string[] {
  const answered = messages.findLastIndex(({ role }) => role === "assistant" || role === "tool");
  const fresh = stepNumber === 0 ? messages.slice(answered + 1) : (steering ?? []);
  return fresh.flatMap(({ role, content }) => {
    if (role !== "user") return [];
    if (typeof content === "string") return [content];
    return content.map((part) => (part.type === "text" ? part.text : ""));
  });
}
