import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { compiled, execute, POLICY, scratch } from "./support.mjs";

const USE = `
const gate = new Gate("seamgate.yaml", { actor: "support-bot", home: "state" });
const refund = gate.tool("issue_refund", ({ amount }: { amount: number }) => amount);
void gate.run(RUN, async () => {
  const stop = await refund({ amount: 600 }).catch((error: unknown) => error);
  if (stop instanceof NeedsApproval) await new Operator("dana", { home: "state" }).approve(stop.ticket);
  const paid: number = await refund({ amount: 600 });
  console.log(paid);
});`;

const FILES = {
  "package.json": "{}",
  "seamgate.yaml": POLICY,
  "esm.mts": `import { Gate, NeedsApproval, Operator } from "seamgate"; const RUN = "esm"; ${USE}`,
  "cjs.cts": `import { Gate, NeedsApproval, Operator } from "seamgate"; const RUN = "cjs"; ${USE}`,
  "both.mjs": `
import { createRequire } from "node:module";
import { Denied } from "seamgate";
import { gated } from "seamgate/ai";
const require = createRequire(import.meta.url);
console.log(require("seamgate").Denied === Denied, require("seamgate/ai").gated === gated);`,
};

test("the packed package works and has types in a clean folder, as ESM and CommonJS", async () => {
  const [source, cwd] = [compiled("../.."), scratch()];
  const run = async (program: string, ...args: string[]) =>
    (await execute(program, args, { cwd })).stdout.trim();
  for (const [name, text] of Object.entries(FILES)) writeFileSync(join(cwd, name), text);
  const packed = await run("npm", "pack", "--silent", source);
  await run("npm", "install", "--offline", "--no-audit", "--no-fund", `./${packed}`);

  const compiler = join(source, "node_modules/typescript/bin/tsc");
  await run(process.execPath, compiler, "--strict", "--module", "node16", "esm.mts", "cjs.cts");
  assert.equal(await run(process.execPath, "esm.mjs"), "600");
  assert.equal(await run(process.execPath, "--no-experimental-require-module", "cjs.cjs"), "600");
  assert.equal(await run(process.execPath, "both.mjs"), "true true");
});
