// What the page's fragments take for granted.

import { type ModelMessage, tool } from "ai";
import * as ai from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { Gate } from "seamgate";
import { z } from "zod";

const own = new Gate("seamgate.yaml", { actor: "support-bot" });
const given = {
  gate: own,
  userText: "Send the report to finance@corp.example.",
  initial: { month: "2027-01" },
  fetchRows: own.tool("fetch_rows", ({ month }: { month: string }) => [month]),
  sendReport: own.tool("send_report", ({ to }: { to: string; rows: string[] }) => to),
  generateText: ai.generateText,
  chatId: "chat-1",
  messages: [{ role: "user", content: "Refund A-1001." }] as ModelMessage[],
  tools: {
    issue_refund: tool({ inputSchema: z.object({ amount: z.number() }), execute: () => "paid" }),
  },
  model: new MockLanguageModelV4({
    doGenerate: {
      content: [
        { type: "tool-call", toolCallId: "1", toolName: "issue_refund", input: '{"amount":600}' },
      ],
      finishReason: { unified: "tool-calls", raw: undefined },
      usage: {
        inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
        outputTokens: { total: 1, text: 1, reasoning: 0 },
      },
      warnings: [],
    },
  }),
};
Object.assign(globalThis, given);

declare global {
  type State = typeof given.initial;
  const { gate, userText, initial, fetchRows, sendReport }: typeof given;
  const { generateText, chatId, messages, tools, model }: typeof given;
}
