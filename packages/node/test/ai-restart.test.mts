// The AI SDK's pause, with every turn in a new process.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import type { ModelMessage } from "ai";
import { afterApprovals } from "seamgate/ai";

import { compiled, execute, open } from "./support.mjs";

/** An agent that has paused on a refund of 600, which finance has since approved. */
async function approved(...run: string[]) {
  const { folder, gate, operator } = open();
  writeFileSync(join(folder, "ledger"), "");
  const ledger = () => readFileSync(join(folder, "ledger"), "utf8");
  const turn = async (messages: ModelMessage[]) => {
    const file = join(folder, randomUUID());
    writeFileSync(file, JSON.stringify(messages));
    const { stdout } = await execute(process.execPath, [
      compiled("ai-turn.mjs"),
      folder,
      file,
      ...run,
    ]);
    return JSON.parse(stdout) as { text: string; messages: ModelMessage[] };
  };
  const { messages } = await turn([{ role: "user", content: "Refund me." }]);
  assert.equal(await afterApprovals(gate, messages, { timeoutMs: 0 }), undefined);
  const [ticket] = await operator.tickets();
  assert.deepEqual([ticket?.action.args, ledger()], [{ amount: 600 }, ""]);
  await operator.approve(ticket?.id ?? "");
  return { saved: (await afterApprovals(gate, messages)) ?? [], turn, ledger };
}

function withAmount(saved: ModelMessage[], amount: number): ModelMessage[] {
  const edited = JSON.stringify(saved).replace('"amount":600', `"amount":${amount}`);
  return JSON.parse(edited) as ModelMessage[];
}

test("a pause survives a restart, and a second resume gets the recorded result", async () => {
  const { saved, turn, ledger } = await approved("chat-1");
  assert.match((await turn(saved)).text, /"refunded":600/);
  assert.match((await turn(saved)).text, /"refunded":600/);
  assert.match((await turn(withAmount(saved, 700))).text, /execution-denied.*need finance/);
  assert.equal(ledger(), "600\n");
});

test("changed arguments do not run on the approval", async () => {
  const { saved, turn, ledger } = await approved("chat-1");
  assert.match((await turn(withAmount(saved, 9000))).text, /execution-denied.*need finance/);
  assert.equal(ledger(), "");
});

for (const run of [["chat-1"], []]) {
  test(`processes that race to resume pay once, ${run[0] ? "with" : "without"} a run's id`, async () => {
    const { saved, turn, ledger } = await approved(...run);
    await Promise.all([turn(saved), turn(saved), turn(saved)]);
    assert.equal(ledger(), "600\n");
  });
}
