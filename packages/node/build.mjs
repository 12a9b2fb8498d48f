// Builds `dist`: the native module, with this script's arguments for cargo, and then the TypeScript.

import { execFileSync } from "node:child_process";
import { copyFileSync, rmSync } from "node:fs";
import process from "node:process";

process.chdir(import.meta.dirname);

function run(program, args) {
  const options = { encoding: "utf8", stdio: ["ignore", "pipe", "inherit"], maxBuffer: 1 << 28 };
  try {
    return execFileSync(program, args, options);
  } catch (error) {
    const cause = error.code === "ENOENT" ? "is not installed" : "failed";
    process.stderr.write(`${program === "cargo" ? "" : error.stdout}${program} ${cause}\n`);
    process.exit(1);
  }
}

const format = "--message-format=json-render-diagnostics";
const library = run("cargo", ["build", format, ...process.argv.slice(2)])
  .trim()
  .split("\n")
  .flatMap((line) => JSON.parse(line).filenames ?? [])
  .find((file) => /libseamgate_node\.(so|dylib)$/.test(file));
if (!library) throw new Error("cargo did not build seamgate-node");

rmSync("dist", { recursive: true, force: true });
run(process.execPath, ["node_modules/typescript/bin/tsc"]);
copyFileSync(library, `dist/seamgate.${process.platform}-${process.arch}.node`);
copyFileSync("../../LICENSE", "dist/LICENSE");
