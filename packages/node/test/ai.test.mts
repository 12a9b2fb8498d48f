import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";

import {
  generateText,
  jsonSchema,
  stepCountIs,
  streamText,
  tool,
  ToolLoopAgent,
  type ModelMessage,
  type ToolSet,
} from "ai";
import { afterApprovals, gated, ticketOf, type GatedSettings } from "seamgate/ai";
import { z } from "zod";

import { scripted } from "./model.mjs";
import { open, POLICY } from "./support.mjs";

const USER: ModelMessage[] = [{ role: "user", content: "Refund me." }];
const inputSchema = z.object({ amount: z.number() });
const stopWhen = stepCountIs(3);

function setUp(policy?: string) {
  const opened = open(policy);
  const issue_refund = tool({ inputSchema, execute: ({ amount }) => opened.paid.push(amount) });
  return { ...opened, tools: { issue_refund } };
}

/** A turn in which the model calls `issue_refund` with each of `amounts`. */
async function turn(settings: GatedSettings<ToolSet>, amounts: unknown[], messages = USER) {
  const calls = amounts.map((amount): [string, object] => ["issue_refund", { amount }]);
  const result = await generateText({ model: scripted(...calls), messages, stopWhen, ...settings });
  const requests = result.content.filter((part) => part.type === "tool-approval-request");
  return { told: result.text, requests, messages: [...messages, ...result.responseMessages] };
}

function approving(paused: Awaited<ReturnType<typeof turn>>): ModelMessage[] {
  const content = paused.requests.map(
    ({ approvalId }) => ({ type: "tool-approval-response", approvalId, approved: true }) as const,
  );
  return [...paused.messages, { role: "tool", content }];
}

test("a refusal reaches the model with its reason, and each call is recorded once", async () => {
  const { gate, tools, paid, operator } = setUp();
  const { told } = await gate.run("chat", () => turn(gated(gate, tools), [60_000, 20]));
  assert.match(told, /"execution-denied","reason":"[^"]*That is far too much/);
  assert.deepEqual(paid, [20]);
  const log = (await operator.log({ run: "chat" })).filter(({ call }) => call);
  assert.deepEqual(
    log.map(({ event, call, decision }) => `${event} ${call} ${decision}`),
    ["before_action call-0 deny", "before_action call-1 allow", "after_action call-1 allow"],
  );
});

test("approving the SDK's request does not approve the ticket", async () => {
  const { gate, tools, paid, operator } = setUp();
  const paused = await turn(gated(gate, tools), [600]);
  const ids = (await operator.tickets()).map(({ id }) => id);
  assert.deepEqual(paused.requests.map(ticketOf), ids);
  assert.match((await turn(gated(gate, tools), [], approving(paused))).told, /denied.*is open/);
  assert.deepEqual(paid, []);
});

test("of calls made together one runs, one is approved, and one rejected with a note", async () => {
  const { gate, tools, paid, operator } = setUp();
  const settings = gated(gate, tools, { run: "chat" });
  const paused = await turn(settings, [20, 600, 700]);
  const [first = "", second = ""] = paused.requests.map(ticketOf);
  const waiting = afterApprovals(gate, paused.messages);
  await operator.approve(first);
  await operator.reject(second, "Offer a voucher.");
  assert.match((await turn(settings, [], await waiting)).told, /dana rejected.*Offer a voucher/);
  assert.deepEqual(paid, [20, 600]);
});

test("the application's own approvals still ask, cannot overrule, and resume once", async () => {
  const { gate, tools, paid } = setUp(POLICY.replace("irreversible", "reversible"));
  const asking = { issue_refund: { ...tools.issue_refund, needsApproval: true } };
  const askers = [
    gated(gate, asking, { run: "a" }),
    gated(gate, tools, { run: "b", toolApproval: () => "user-approval" }),
    gated(gate, tools, { run: "c", toolApproval: { issue_refund: "user-approval" } }),
  ];
  for (const settings of askers) {
    const paused = await turn(settings, [20]);
    assert.deepEqual([paused.requests.map(ticketOf), paid], [[undefined], []]);
    await turn(settings, [], approving(paused));
    await turn(settings, [], approving(paused));
    assert.deepEqual(paid.splice(0), [20]);
  }
  const lax = gated(gate, tools, { toolApproval: () => "approved" });
  assert.match((await turn(lax, [60_000])).told, /far too much/);
  assert.deepEqual(paid, []);
});

test("either half of the settings, used alone, lets nothing through", async () => {
  const { gate, tools, paid } = setUp();
  const settings = gated(gate, tools);
  const unasked = { ...settings, toolApproval: () => Promise.resolve(undefined) };
  assert.match((await turn(unasked, [600])).told, /error-text.*need finance/);
  assert.match((await turn({ ...settings, tools }, [20])).told, /not put behind the gate/);
  assert.deepEqual(paid, []);
});

test("a JSON Schema that the SDK does not enforce becomes the contract", async () => {
  const { gate } = setUp();
  const schema = { type: "object", properties: { amount: { type: "number" } } } as const;
  const issue_refund = tool({
    inputSchema: jsonSchema(schema),
    execute: (): number => assert.fail(),
  });
  const { told } = await turn(gated(gate, { issue_refund }), ["600"]);
  assert.match(told, /does not fit the contract/);
});

test("a gated function as `execute` is judged once, and lends its contract", async () => {
  const { gate, operator } = setUp("version: 1");
  const refund = gate.tool("issue_refund", { tier: "reversible" }, (args: object) => args);
  const tools = { issue_refund: tool({ inputSchema, execute: (input) => refund(input) }) };
  assert.match((await turn(gated(gate, tools), [20])).told, /"amount":20/);
  assert.equal((await operator.log()).filter(({ call }) => call).length, 2);
  const contracts = { issue_refund: { tier: "outbound" } } as const;
  assert.equal((await turn(gated(gate, tools, { contracts, run: "r" }), [20])).requests.length, 1);
});

test("streamText and ToolLoopAgent pause and resume in their run", async () => {
  const { gate, tools, paid, operator } = setUp();
  const model = scripted(["issue_refund", { amount: 600 }]);
  const start = () => streamText({ model, messages: USER, stopWhen, ...gated(gate, tools) });
  const paused = [...USER, ...(await gate.run("chat").bind(start)().responseMessages)];
  const [ticket] = await operator.tickets();
  assert.deepEqual([ticket?.run, paid], ["chat", []]);
  await operator.approve(ticket?.id ?? "");

  const agent = new ToolLoopAgent({ model, ...gated(gate, tools) });
  const messages = (await afterApprovals(gate, paused)) ?? [];
  const { toolResults } = await gate.run("chat", () => agent.generate({ messages }));
  const outputs: number[] = toolResults.flatMap((own) => (own.dynamic ? [] : [own.output]));
  assert.deepEqual([paid, outputs.every((output) => output === 1)], [[600], true]);
});

test("a streaming tool's parts are shown, unless a rule may withhold its result", async () => {
  const look = tool({
    inputSchema: z.object({}),
    async *execute() {
      yield await Promise.resolve({ balance: 1 });
      yield { balance: -1 };
    },
  });
  const outputs = async (policy: string) => {
    const { gate } = setUp(policy);
    const result = streamText({
      model: scripted(["look", {}]),
      messages: USER,
      ...gated(gate, { look }),
    });
    const seen = [];
    for await (const part of result.stream) {
      if (part.type === "tool-result") seen.push(part.output);
      if (part.type === "tool-error") seen.push((part.error as Error).name);
    }
    return seen;
  };
  assert.deepEqual(await outputs(POLICY), [{ balance: 1 }, { balance: -1 }, { balance: -1 }]);
  const rule = "  - {at: after_action, match: look, when: result.balance < 0}";
  assert.deepEqual(await outputs(POLICY + rule), ["Denied"]);
});

test("tools out of the gate's reach are named at set-up", async () => {
  const { gate, tools } = setUp();
  const web_search = {
    type: "provider",
    id: "acme.search",
    isProviderExecuted: true,
    args: {},
    inputSchema,
  } as const;
  const all = { ...tools, web_search, confirm: { inputSchema } } as ToolSet;
  const named = /web_search \(runs at the model's provider\), confirm \(has no `execute`\)$/;
  assert.throws(() => gated(gate, all, { unreachable: "throw" }), named);
  const warning = once(process, "warning");
  gated(gate, all);
  assert.match(String((await warning)[0]), named);
  assert.throws(() => gated(gate, all, { contracts: { serch: {} } }), /serch` names no tool/);
});
