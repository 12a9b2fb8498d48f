// Builds `dist`: the native module and the executable, with this script's arguments for cargo, and
// then the TypeScript.

import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, rmSync } from "node:fs";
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
const built = run("cargo", ["build", format, ...process.argv.slice(2)])
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line))
  .flatMap((artifact) => (artifact.profile?.test ? [] : (artifact.filenames ?? [])));

const folder = `dist/${process.platform}-${process.arch}`;
rmSync("dist", { recursive: true, force: true });
mkdirSync(folder, { recursive: true });
for (const [name, pattern] of [
  ["seamgate.node", /libseamgate_node\.(so|dylib)$/],
  ["seamgate", /\/seamgate$/],
]) {
  const file = built.find((own) => pattern.test(own));
  if (!file) throw new Error(`cargo did not build ${name}`);
  copyFileSync(file, `${folder}/${name}`);
}
run(process.execPath, ["node_modules/typescript/bin/tsc"]);
copyFileSync("../../LICENSE", "dist/LICENSE");
