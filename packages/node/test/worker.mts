// Tries one refund again and again, and reports how often it was paid.

import { parentPort, workerData } from "node:worker_threads";

import { Gate, Stopped } from "seamgate";

const { policy, home, amount, times } = workerData as {
  policy: string;
  home: string;
  amount: number;
  times: number;
};
let paid = 0;
const refund = new Gate(policy, { actor: "support-bot", home }).tool("issue_refund", () => paid++);
for (let tries = 0; tries < times; tries++) {
  await refund({ amount }).catch((stop: unknown) => {
    if (!(stop instanceof Stopped) || stop.verdict.fault) throw stop;
  });
  if (times === Infinity && tries === 0) parentPort?.postMessage("busy");
}
parentPort?.postMessage(paid);
