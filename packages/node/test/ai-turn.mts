// One turn of a refund agent, in a process of its own. It reads a conversation from a file, notes
// payments in the ledger, and prints the reply and the conversation as it then stands.

import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";

import { generateText, stepCountIs, tool, type ModelMessage } from "ai";
import { Gate } from "seamgate";
import { gated } from "seamgate/ai";
import { z } from "zod";

import { scripted } from "./model.mjs";

const [folder = "", conversation = "", run] = process.argv.slice(2);
const gate = new Gate(join(folder, "seamgate.yaml"), {
  actor: "support-bot",
  home: join(folder, "state"),
});
const issue_refund = tool({
  inputSchema: z.object({ amount: z.number() }),
  execute: ({ amount }) => {
    appendFileSync(join(folder, "ledger"), `${amount}\n`);
    return { refunded: amount };
  },
});
const messages = JSON.parse(readFileSync(conversation, "utf8")) as ModelMessage[];
const { text, responseMessages } = await generateText({
  model: scripted(["issue_refund", { amount: 600 }]),
  messages,
  stopWhen: stepCountIs(3),
  ...gated(gate, { issue_refund }, { run }),
});
console.log(JSON.stringify({ text, messages: [...messages, ...responseMessages] }));
