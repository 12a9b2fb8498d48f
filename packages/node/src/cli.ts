#!/usr/bin/env node
// Starts the `seamgate` executable. `init` wires that into hooks, so that they never start Node.

import { spawn } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, readFileSync, renameSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join } from "node:path";

import { compiled } from "./platform.js";

/**
 * Hooks serve every project and must outlive a `node_modules` or npx's cache, so `init` runs from a
 * copy in the user's data folder. A global install lasts, and is upgraded where it lies.
 */
function executable(args: string[]): string {
  const packed = compiled("seamgate");
  if (__dirname.endsWith("/lib/node_modules/seamgate/dist")) return packed;
  const data = process.env["XDG_DATA_HOME"] ?? "";
  const kept = join(isAbsolute(data) ? data : join(homedir(), ".local/share"), "seamgate/seamgate");
  if (existsSync(kept) && readFileSync(kept).equals(readFileSync(packed))) return kept;
  const command = args.find((word, at) => !word.startsWith("-") && args[at - 1] !== "--policy");
  if (command !== "init" || args.some((word) => ["--dry-run", "--help", "-h"].includes(word))) {
    return packed;
  }
  mkdirSync(dirname(kept), { recursive: true });
  // A hook that starts meanwhile finds the old executable or the new one, never a part.
  copyFileSync(packed, `${kept}.${process.pid}`);
  renameSync(`${kept}.${process.pid}`, kept);
  return kept;
}

function fail(error: unknown): never {
  console.error(`seamgate: ${error instanceof Error ? error.message : String(error)}`);
  // A host takes only 2 for a refusal.
  process.exit(process.argv[2] === "hook" ? 2 : 1);
}

try {
  const args = process.argv.slice(2);
  const child = spawn(executable(args), args, { stdio: "inherit" }).on("error", fail);
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(signal, () => child.kill(signal));
  }
  child.on("exit", (code, signal) => {
    process.exitCode = code ?? 1;
    if (signal) process.removeAllListeners(signal).kill(process.pid, signal);
  });
} catch (error) {
  fail(error);
}
