import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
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

const release = scratch();
const { stdout: packed } = await execute(process.execPath, [compiled("../../pack.mjs"), release]);
const tarballs = packed.trim().split("\n");
const INSTALL = [
  "install",
  "--offline",
  "--no-audit",
  ...tarballs.map((own) => join(release, own)),
];

test("the packed package works and has types in a clean folder, as ESM and CommonJS", async () => {
  const [source, cwd] = [compiled("../.."), scratch()];
  const run = async (program: string, ...args: string[]) =>
    (await execute(program, args, { cwd })).stdout.trim();
  for (const [name, text] of Object.entries(FILES)) writeFileSync(join(cwd, name), text);
  await run("npm", ...INSTALL);

  const compiler = join(source, "node_modules/typescript/bin/tsc");
  await run(process.execPath, compiler, "--strict", "--module", "node16", "esm.mts", "cjs.cts");
  assert.equal(await run(process.execPath, "esm.mjs"), "600");
  assert.equal(await run(process.execPath, "--no-experimental-require-module", "cjs.cjs"), "600");
  assert.equal(await run(process.execPath, "both.mjs"), "true true");
});

test("a release's command wires a native hook that outlives node_modules", async () => {
  const [cwd, home] = [scratch(), scratch()];
  const env = { PATH: process.env["PATH"], HOME: home };
  const run = async (program: string, ...args: string[]) =>
    (await execute(program, args, { cwd, env })).stdout.trim();
  writeFileSync(join(cwd, "package.json"), "{}");
  await run("npm", ...INSTALL);
  await run("npx", "--offline", "seamgate", "init", "--host", "claude");
  await assert.rejects(run("npx", "--offline", "seamgate", "check", "rm -rf ~"), { code: 2 });

  await run("rm", "-r", "node_modules");
  const kept = join(home, ".local/share/seamgate/seamgate");
  assert.ok(readFileSync(join(home, ".claude/settings.json"), "utf8").includes(kept));
  assert.notEqual(readFileSync(kept).subarray(0, 2).toString(), "#!");
  assert.match(await run(kept, "doctor", "--host", "claude"), /the hook refused a test action/);
});
