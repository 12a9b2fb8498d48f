import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFile, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Worker } from "node:worker_threads";

import { NeedsApproval } from "seamgate";

import { compiled, execute, failure, open, POLICY } from "./support.mjs";

const PATIENT = `${POLICY}timeout: 20s\n`;

/** Node has no `flock`. This holds the store's write lock until its input ends. */
const HOLD_LOCK = `
import fcntl, sys
journal = open(sys.argv[1])
fcntl.flock(journal, fcntl.LOCK_EX)
print(flush=True)
sys.stdin.read()`;

function start(workerData: object): Worker {
  return new Worker(compiled("worker.mjs"), { workerData });
}

async function paidByFour(workerData: object): Promise<number> {
  const reports = await Promise.all([1, 2, 3, 4].map(() => once(start(workerData), "message")));
  return reports.reduce((sum, [paid]) => sum + Number(paid), 0);
}

test("while another process holds the store, the event loop and its pool stay free", async (t) => {
  const { gate, refund, home, paid } = open(PATIENT);
  await refund({ amount: 1 });
  const holder = spawn("python3", ["-c", HOLD_LOCK, join(home, "seamgate.journal")]);
  t.after(() => holder.stdin.end());
  await once(holder.stdout, "data");

  const calls: Promise<unknown>[] = Array.from({ length: 20 }, () => refund({ amount: 2 }));
  calls.push(gate.run("r").bind(() => gate.check("issue_refund", { amount: 2 }))());
  // Had the loop been held up, the calls would have run out of time before the lock was let go.
  await sleep(200);
  await stat(home);
  assert.deepEqual(paid, [1]);
  holder.stdin.end();
  await Promise.all(calls);
  assert.equal(paid.length, 21);
});

test("worker threads share one limit", async () => {
  const limit =
    "limits: [{id: few, match: issue_refund, max: 25, per: actor.name, window: 1h, then: ask}]";
  const { policy, home } = open(PATIENT + limit);
  assert.equal(await paidByFour({ policy, home, amount: 1, times: 20 }), 25);
});

test("worker threads spend one approval once", async () => {
  const { policy, home, refund, operator } = open(PATIENT);
  await operator.approve((await failure(NeedsApproval, refund({ amount: 600 }))).ticket);
  assert.equal(await paidByFour({ policy, home, amount: 600, times: 3 }), 1);
});

test("a worker that is ended in mid-call leaves the store usable", async () => {
  const { policy, home, refund, paid } = open(PATIENT);
  const ended = async () => {
    const worker = start({ policy, home, amount: 1, times: Infinity });
    await once(worker, "message");
    await worker.terminate();
  };
  for (let round = 0; round < 3; round++) await Promise.all([ended(), ended(), ended()]);
  await refund({ amount: 2 });
  assert.deepEqual(paid, [2]);
});

test("a reaction is delivered though the program exits at once", async () => {
  const { folder, policy, home } = open();
  const told = join(folder, "told");
  await appendFile(policy, `reactions: [{at: before_action, run: "cat > ${told}"}]`);
  const program = `
    const { Gate } = require("seamgate");
    const look = new Gate(process.argv[1], { home: process.argv[2] }).tool("look", () => 1);
    look({}).then(() => process.exit(0));`;
  await execute(process.execPath, ["-e", program, policy, home]);
  assert.match(await readFile(told, "utf8"), /"tool":"look"/);
});
