import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import { Gate, Operator } from "seamgate";

export const POLICY = `
tools:
  issue_refund: {tier: irreversible}
  look: {tier: read}
approvers: {finance: [dana]}
allow:
  - {match: issue_refund, when: args.amount <= 500}
ask:
  - {id: big-refund, match: issue_refund, when: args.amount > 500, approvers: [finance],
     reason: Refunds over 500 need finance.}
deny:
  - {id: huge-refund, match: issue_refund, when: args.amount > 50000, reason: That is far too much.}
`;

export const execute = promisify(execFile);

const root = mkdtempSync(join(tmpdir(), "seamgate-node-"));
process.on("exit", () => rmSync(root, { recursive: true, force: true }));

export function scratch(): string {
  return mkdtempSync(join(root, "case-"));
}

/** A gate on `text` with a store of its own, and a refund tool that notes what it pays. */
export function open(text = POLICY) {
  const folder = scratch();
  const [policy, home] = [join(folder, "seamgate.yaml"), join(folder, "state")];
  writeFileSync(policy, text);
  const gate = new Gate(policy, { actor: "support-bot", home });
  const paid: number[] = [];
  const refund = gate.tool("issue_refund", ({ amount }: { amount: number }) => {
    paid.push(amount);
    return { receipt: paid.length };
  });
  return { folder, policy, home, gate, operator: new Operator("dana", { home }), refund, paid };
}

/** The error of this class with which `call` fails. */
export async function failure<T>(
  kind: abstract new (...args: never[]) => T,
  call: Promise<unknown>,
): Promise<T> {
  const error = await call.then(
    (result) => assert.fail(`it gave ${JSON.stringify(result)}`),
    (error: unknown) => error,
  );
  assert.ok(error instanceof kind, `it threw ${String(error)}`);
  return error;
}

/** The path of a compiled file, from the folder of the tests. */
export function compiled(file: string): string {
  return fileURLToPath(new URL(file, import.meta.url));
}
