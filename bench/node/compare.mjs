// Times an allowed call from TypeScript beside the same from Python, at 1, 100 and 1,000 rules.
//
//     (cd packages/node && npm install && npm run build) && pip install ./packages/python
//     node bench/node/compare.mjs [PYTHON]
//
// The two take turns, in batches of about equal length. Compare figures only within one run.

import { spawn } from "node:child_process";
import console from "node:console";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { performance } from "node:perf_hooks";
import process from "node:process";
import { createInterface } from "node:readline";
import { setImmediate } from "node:timers/promises";

import { Denied, Gate } from "../../packages/node/dist/index.js";

const RULES = [1, 100, 1000];
const ROUNDS = 31;
/** Long enough that each batch of recorded calls bears its share of the store's upkeep. */
const BATCH_MS = 100;

const SCHEMA = {
  type: "object",
  required: ["payment_id", "amount"],
  properties: { payment_id: { type: "string" }, amount: { type: "integer" } },
};

const declare = (gate) =>
  gate.tool("refund", { schema: SCHEMA }, ({ amount }) => ({ refunded: amount }));
const checking = (gate) => (amount) => gate.check("refund", { payment_id: "p1", amount });

/** Each has the name of its counterpart in `bench/python/contenders.py`. */
const PATHS = {
  "A decision": { name: "seamgate_check", prepare: checking },
  "A decision, with a schema": {
    name: "seamgate_check_with_schema",
    prepare: (gate) => declare(gate) && checking(gate),
  },
  "A call with both records": {
    name: "seamgate_call",
    prepare(gate) {
      const refund = gate.run("bench").bind(declare(gate));
      let payments = 0;
      return (amount) => refund({ payment_id: `p${payments++}`, amount });
    },
  },
};

/** One rule a tool, "deny if amount > 500", ours last. */
function gateWith(rules) {
  const tools = [...Array.from({ length: rules - 1 }, (_, at) => `tool${at + 1}`), "refund"];
  const deny = tools.map((match) => ({ match, when: "args.amount > 500" }));
  const folder = mkdtempSync("./");
  writeFileSync(join(folder, "seamgate.yaml"), JSON.stringify({ default: "allow", deny }));
  return new Gate(join(folder, "seamgate.yaml"), { actor: "bot", home: join(folder, "state") });
}

async function isAllowed(attempt, amount) {
  try {
    return (await attempt(amount)).decision !== "deny";
  } catch (error) {
    if (error instanceof Denied) return false;
    throw error;
  }
}

/** Microseconds a call, by the wall clock and of CPU time in all threads. */
async function batch(attempt) {
  const [started, cpuStarted] = [performance.now(), process.cpuUsage()];
  let calls = 0;
  while (performance.now() - started < BATCH_MS) {
    for (const goal = calls + 8 + (calls >> 3); calls < goal; calls++) await attempt(100);
  }
  // Native objects are freed on a turn of the event loop, which is part of their cost.
  await setImmediate();
  const { user, system } = process.cpuUsage(cpuStarted);
  return [((performance.now() - started) * 1000) / calls, (user + system) / calls];
}

function medians(batches) {
  const median = (at) => batches.map((own) => own[at]).sort((a, b) => a - b)[batches.length >> 1];
  return [median(0), median(1)];
}

const scratch = mkdtempSync(join(tmpdir(), "seamgate-bench-"));
process.env.HOME = scratch;
const python = spawn(process.argv[2] ?? "python3", [join(import.meta.dirname, "python_side.py")], {
  cwd: scratch,
  stdio: ["pipe", "pipe", "inherit"],
});
process.chdir(scratch);
const answers = createInterface(python.stdout)[Symbol.asyncIterator]();

console.log(
  "| Median µs, wall / CPU | Rules | TypeScript | Python | Ratio |\n|---|---|---|---|---|",
);
for (const [title, { name, prepare }] of Object.entries(PATHS)) {
  for (const rules of RULES) {
    const attempt = prepare(gateWith(rules));
    if (!(await isAllowed(attempt, 100)) || (await isAllowed(attempt, 900))) {
      throw new Error(`${name} does not allow 100 and deny 900`);
    }
    const batches = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
      batches[0].push(await batch(attempt));
      python.stdin.write(`${name} ${rules}\n`);
      const { done, value } = await answers.next();
      if (done) throw new Error("the Python side has ended; is seamgate installed for it?");
      batches[1].push(JSON.parse(value));
    }
    const [ours, theirs] = batches.map(medians);
    const ratio = ours.map((own, at) => own / theirs[at]);
    const cells = [ours, theirs, ratio].map((pair) =>
      pair.map((own) => own.toFixed(2)).join(" / "),
    );
    console.log(`| ${title} | ${rules} | ${cells.join(" | ")} |`);
  }
}
python.stdin.end();
await answers.next();
rmSync(scratch, { recursive: true });
