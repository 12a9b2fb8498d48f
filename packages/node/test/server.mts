// A real `seamgate serve` on loopback, with a gate and an approver that use it.

import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";

import { Gate, Operator } from "seamgate";

import { compiled, execute, POLICY, scratch } from "./support.mjs";

const COMMAND = compiled(`../../dist/${process.platform}-${process.arch}/seamgate`);

export async function serve(context: TestContext, policy = POLICY) {
  const folder = scratch();
  const file = join(folder, "seamgate.yaml");
  writeFileSync(file, `timeout: 20s\n${policy}`);
  const env = { HOME: folder, SEAMGATE_HOME: join(folder, "server"), SEAMGATE_POLICY: file };
  const tokenOf = async (...who: string[]) =>
    (await execute(COMMAND, ["token", "create", ...who], { env })).stdout.trim();
  const token = await tokenOf("--actor", "support-bot");
  const approver = await tokenOf("--approver", "dana");

  let child: ChildProcess | undefined;
  let server = "http://127.0.0.1:0";
  async function start(): Promise<void> {
    const args = ["serve", "--json", "--listen", new URL(server).host];
    const started = spawn(COMMAND, args, { env, cwd: folder, stdio: ["ignore", "pipe", "ignore"] });
    child = started;
    const [line] = (await once(createInterface(started.stdout), "line")) as [string];
    server = (JSON.parse(line) as { url: string }).url;
  }
  async function stop(): Promise<void> {
    if (child?.kill("SIGKILL")) await once(child, "exit");
  }
  await start();
  context.after(stop);

  // A client's patience is set in its user's layer.
  mkdirSync(join(folder, "config/seamgate"), { recursive: true });
  writeFileSync(join(folder, "config/seamgate/policy.yaml"), "timeout: 20s");
  process.env["XDG_CONFIG_HOME"] = join(folder, "config");
  const gate = new Gate(undefined, { server, token, home: join(folder, "client") });
  return { gate, operator: new Operator("dana", { server, token: approver }), start, stop };
}
