// With the adapter alone, the rules about prompts, steps and replies hold.

import assert from "node:assert/strict";
import { test } from "node:test";

import { generateText, stepCountIs, streamText, tool, ToolLoopAgent, type ModelMessage } from "ai";
import { Denied, GateError, NeedsApproval, Stopped } from "seamgate";
import { afterApprovals, gated } from "seamgate/ai";
import { z } from "zod";

import { scripted } from "./model.mjs";
import { failure, open, POLICY } from "./support.mjs";

const TURN = ["prompt", "before_action", "after_action", "step_end", "run_end"];
const PRIVATE = `{id: private, at: run_end, when: 'result.contains("receipt")', reason: Keep it.}`;
const USER: ModelMessage[] = [{ role: "user", content: "Refund me." }];
const inputSchema = z.object({ amount: z.number() });
const stopWhen = stepCountIs(3);

function setUp(policy = "default: allow", amount = 20) {
  const { gate, operator, paid } = open(policy);
  const execute = (input: { amount: number }) => ({ receipt: paid.push(input.amount) });
  const tools = { issue_refund: tool({ inputSchema, execute }) };
  const model = scripted(["issue_refund", { amount }]);
  const events = async () => (await operator.log()).map(({ event }) => event);
  const texts = async (event: string) =>
    (await operator.log()).filter((own) => own.event === event).map(({ text }) => text);
  const state = async () => (await operator.run("chat")).state;
  const settings = { model, stopWhen, ...gated(gate, tools, { run: "chat" }) };
  return { gate, operator, paid, tools, model, settings, events, texts, state };
}

type Settings = ReturnType<typeof setUp>["settings"];

/** Each way to run a turn. What the user would see goes to `shown`. */
const WAYS = {
  async generateText(settings: Settings, messages: ModelMessage[], shown: string[]) {
    const result = await generateText({ messages, ...settings });
    shown.push(result.text);
    return result.responseMessages;
  },
  async streamText(settings: Settings, messages: ModelMessage[], shown: string[]) {
    const result = streamText({ messages, ...settings, onError: () => undefined });
    for await (const part of result.stream) {
      if (part.type === "text-delta") shown.push(part.text);
      if (part.type === "error") throw part.error;
    }
    return await result.responseMessages;
  },
  async ToolLoopAgent(settings: Settings, messages: ModelMessage[], shown: string[]) {
    const result = await new ToolLoopAgent(settings).generate({ messages });
    shown.push(result.text);
    return result.responseMessages;
  },
};

for (const [name, turn] of Object.entries(WAYS)) {
  test(`${name}: each turn is reported once, and ends its run`, async () => {
    const { settings, events, texts, state } = setUp();
    const shown: string[] = [];
    const first = await turn(settings, USER, shown);
    await turn(settings, [...USER, ...first, { role: "user", content: "Again." }], shown);
    assert.deepEqual([await events(), await state()], [[...TURN, ...TURN], "succeeded"]);
    assert.deepEqual(
      [await texts("prompt"), await texts("run_end")],
      [["Refund me.", "Again."], shown],
    );
  });

  test(`${name}: a refused prompt does not reach the model`, async () => {
    const { settings, model } = setUp(`deny: [{at: prompt, when: 'result.contains("Refund")'}]`);
    await failure(Denied, turn(settings, USER, []));
    assert.deepEqual([model.doGenerateCalls, model.doStreamCalls], [[], []]);
  });

  test(`${name}: a refused step sends the model back, and one that asks stops it`, async () => {
    const rule = "[{at: step_end, when: size(step.actions) == 1, reason: Look it up.}]";
    const [refused, asked] = [
      setUp(`default: allow\ndeny: ${rule}`),
      setUp(`default: allow\nask: ${rule}`),
    ];
    const shown: string[] = [];
    await turn(refused.settings, USER, shown);
    assert.match(shown.join(""), /\[seamgate\] Look it up\./);
    assert.deepEqual(await refused.events(), TURN);
    await failure(NeedsApproval, turn(asked.settings, USER, []));
    assert.equal(await asked.state(), "waiting_on_human");
  });

  for (const decision of ["deny", "ask"]) {
    test(`${name}: no part of a reply is shown after a rule's ${decision}`, async () => {
      const { settings, events } = setUp(`default: allow\n${decision}: [${PRIVATE}]`);
      const shown: string[] = [];
      const { verdict, message } = await failure(Stopped, turn(settings, USER, shown));
      assert.deepEqual([verdict.decision, shown, await events()], [decision, [], TURN]);
      assert.doesNotMatch(message, /receipt/);
    });
  }
}

test("a call that its stop condition ends reports its step, and ends its run", async () => {
  const { settings, events, state } = setUp();
  await generateText({ messages: USER, ...settings, stopWhen: stepCountIs(1) });
  assert.deepEqual([await events(), await state()], [TURN, "succeeded"]);
});

test("a model's error fails the run", async () => {
  const { settings, model, state } = setUp();
  model.doGenerate = () => Promise.reject(new Error("the model is down"));
  await assert.rejects(generateText({ messages: USER, ...settings }), /is down/);
  assert.equal(await state(), "failed");
});

test("with the SDK's telemetry off, the reply is still judged and reported", async () => {
  const telemetry = { isEnabled: false };
  const [passing, refusing] = [setUp(), setUp(`default: allow\ndeny: [${PRIVATE}]`)];
  await generateText({ messages: USER, telemetry, ...passing.settings });
  await failure(Denied, generateText({ messages: USER, telemetry, ...refusing.settings }));
  assert.deepEqual([await passing.events(), await refusing.events()], [TURN, TURN]);
});

test("a pause reports no end, and a resume no prompt", async () => {
  const { gate, operator, settings, events, state } = setUp(POLICY, 600);
  const turn = (messages: ModelMessage[]) =>
    gate.run("chat", () => generateText({ messages, ...settings }));
  const saved = [...USER, ...(await turn(USER)).responseMessages];
  assert.equal(await state(), "waiting_on_human");
  await operator.approve((await operator.tickets())[0]?.id ?? "");
  await turn((await afterApprovals(gate, saved)) ?? []);
  const between = (await events()).filter((event) => /prompt|_end/.test(event));
  assert.deepEqual([between, await state()], [["prompt", "step_end", "run_end"], "succeeded"]);
});

test("what a program reports is not reported again", async () => {
  const { gate, settings, events, texts } = setUp();
  const run = gate.run("chat");
  await run.prompt("The user's own words.");
  const onStepEnd = async ({ toolCalls }: { toolCalls: unknown[] }) => {
    if (toolCalls.length > 0) await run.endStep(0.5);
  };
  await run.finish((await generateText({ messages: USER, onStepEnd, ...settings })).text);
  assert.deepEqual([await events(), await texts("prompt")], [TURN, ["The user's own words."]]);
  await gate.run("chat", async (run) => {
    await run.prompt("Again.");
    await generateText({
      messages: USER,
      onEnd: ({ text }) => run.finish(text).then(),
      ...settings,
    });
  });
  assert.deepEqual(await events(), [...TURN, "run_start", ...TURN]);
});

test("a program's own `prepareStep` is heard, and cannot displace a rule", async () => {
  const { gate, tools, model, settings, paid } = setUp(`default: allow\ndeny: [${PRIVATE}]`);
  const other = scripted(["issue_refund", { amount: 30 }]);
  const prepareStep = () => ({ model: other });
  const displaced = generateText({ messages: USER, ...settings, prepareStep });
  assert.match((await failure(GateError, displaced)).message, /rules at run_end.*as an option/);
  const heard = gated(gate, tools, { prepareStep });
  await failure(Denied, generateText({ model, messages: USER, stopWhen, ...heard }));
  assert.deepEqual(paid, [30]);
});

test("an agent inside a tool has no prompt or reply", async () => {
  const { gate, model, settings, events } = setUp();
  const execute = async () =>
    (await generateText({ prompt: "A model's words.", ...settings })).text;
  const outer = gated(gate, { issue_refund: tool({ inputSchema, execute }) }, { run: "chat" });
  await generateText({
    model,
    messages: [{ role: "system", content: "" }, ...USER],
    allowSystemInMessages: true,
    stopWhen,
    ...outer,
  });
  const between = (await events()).filter((event) => !event.endsWith("_action"));
  assert.deepEqual(between, ["prompt", "subagent_end", "step_end", "run_end"]);
});
