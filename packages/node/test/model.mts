// A scripted model for the real AI SDK.

import { convertArrayToReadableStream, MockLanguageModelV4 } from "ai/test";

const usage = {
  inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
  outputTokens: { total: 1, text: 1, reasoning: 0 },
};

type Prompt = MockLanguageModelV4["doGenerateCalls"][number]["prompt"];

/** Answers the user with these calls, and their results with the JSON of what it was told. */
export function scripted(...calls: [tool: string, input: object][]): MockLanguageModelV4 {
  const answer = (prompt: Prompt) => {
    const fresh = prompt.slice(prompt.findLastIndex(({ role }) => role === "assistant") + 1);
    const told =
      fresh[0]?.role === "tool" &&
      fresh
        .flatMap((message) => (message.role === "system" ? [] : [...message.content]))
        .map((part) => (part.type === "tool-result" ? part.output : part));
    const toolCalls = calls.map(([toolName, input], at) => ({
      type: "tool-call" as const,
      toolCallId: `call-${at + prompt.length - 1}`,
      toolName,
      input: JSON.stringify(input),
    }));
    const finishReason = { unified: told ? "stop" : "tool-calls", raw: undefined } as const;
    return { text: told && JSON.stringify(told), toolCalls, finishReason };
  };
  return new MockLanguageModelV4({
    doGenerate: ({ prompt }) => {
      const { text, toolCalls, finishReason } = answer(prompt);
      const content = text ? [{ type: "text" as const, text }] : toolCalls;
      return Promise.resolve({ content, finishReason, usage, warnings: [] });
    },
    doStream: ({ prompt }) => {
      const { text, toolCalls, finishReason } = answer(prompt);
      const parts = text
        ? ([
            { type: "text-start", id: "t" },
            { type: "text-delta", id: "t", delta: text },
            { type: "text-end", id: "t" },
          ] as const)
        : toolCalls;
      const stream = convertArrayToReadableStream([
        ...parts,
        { type: "finish" as const, finishReason, usage },
      ]);
      return Promise.resolve({ stream });
    },
  });
}
