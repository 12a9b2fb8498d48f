// The AI SDK, with a server that goes away.

import assert from "node:assert/strict";
import { test } from "node:test";

import { generateText, stepCountIs, tool, type ModelMessage } from "ai";
import { Denied } from "seamgate";
import { afterApprovals, gated } from "seamgate/ai";
import { z } from "zod";

import { scripted } from "./model.mjs";
import { serve } from "./server.mjs";
import { failure } from "./support.mjs";

const USER: ModelMessage[] = [{ role: "user", content: "Refund me." }];
const inputSchema = z.object({ amount: z.number() });
const stopWhen = stepCountIs(3);

for (const moment of ["before the resume", "just before `execute`"]) {
  test(`an approved call stays paused if the server goes ${moment}`, async (context) => {
    const { gate, operator, start, stop } = await serve(context);
    const paid: number[] = [];
    const tools = {
      issue_refund: tool({ inputSchema, execute: ({ amount }) => paid.push(amount) }),
    };
    const model = scripted(["issue_refund", { amount: 600 }]);
    const turn = (messages: ModelMessage[], onToolExecutionStart?: () => Promise<void>) =>
      generateText({
        model,
        messages,
        stopWhen,
        onToolExecutionStart,
        ...gated(gate, tools, { run: "chat" }),
      });
    const saved = [...USER, ...(await turn(USER)).responseMessages];
    await operator.approve((await operator.tickets())[0]?.id ?? "");
    const resumed = (await afterApprovals(gate, saved)) ?? [];

    if (moment === "before the resume") await stop();
    const { verdict } = await failure(Denied, turn(resumed, stop));
    assert.deepEqual([verdict.fault?.kind, model.doGenerateCalls.length, paid], ["server", 1, []]);
    await start();
    await turn(resumed);
    await turn(resumed);
    assert.deepEqual([paid, (await operator.run("chat")).state], [[600], "succeeded"]);
  });
}

test("the model hears that a call ran, and its retry after the outage pays nothing", async (context) => {
  const { gate, operator, start, stop } = await serve(context);
  let payments = 0;
  const execute = async () => {
    await stop();
    return { receipt: ++payments };
  };
  const settings = gated(gate, { issue_refund: tool({ inputSchema, execute }) }, { run: "chat" });
  const model = scripted(["issue_refund", { amount: 20 }]);
  const first = await generateText({ model, messages: USER, stopWhen, ...settings });
  assert.match(first.text, /"The call ran, so do not repeat it\.|Denied: The call ran, so do not/);
  assert.doesNotMatch(first.text, /Try again/);

  await start();
  const messages = [...USER, ...first.responseMessages, ...USER];
  const retry = await generateText({ model, messages, stopWhen, ...settings });
  assert.deepEqual(
    [retry.toolResults.map(({ output }) => output), payments],
    [[{ receipt: 1 }], 1],
  );
  const calls = (await operator.log()).filter(({ call }) => call);
  assert.deepEqual(
    calls.map(({ event, call, decision }) => `${event} ${call} ${decision}`),
    ["before_action call-0 allow", "after_action call-0 allow", "before_action call-4 deny"],
  );
});

test("a gated function says that it ran, though the server has gone", async (context) => {
  const { gate, start, stop } = await serve(context);
  let payments = 0;
  const refund = gate.tool("issue_refund", async ({ amount }: { amount: number }) => {
    await stop();
    return { amount, receipt: ++payments };
  });
  assert.match((await failure(Denied, refund({ amount: 20 }))).message, /^The call ran/);
  await start();
  assert.deepEqual([await refund({ amount: 20 }), payments], [{ amount: 20, receipt: 1 }, 1]);
});
