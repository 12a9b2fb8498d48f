// Packs the built `dist` for a release, into the folder given: one package with what is compiled
// for this platform, and the main package, which has every platform's as an optional dependency.

import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import process from "node:process";

const PLATFORMS = ["darwin-arm64", "darwin-x64", "linux-arm64", "linux-x64"];

const destination = resolve(process.argv[2] ?? ".");
process.chdir(import.meta.dirname);

function pack(manifest, fill) {
  const folder = mkdtempSync(join(tmpdir(), "seamgate-"));
  try {
    fill(folder);
    cpSync("../../LICENSE", join(folder, "LICENSE"));
    writeFileSync(join(folder, "package.json"), `${JSON.stringify(manifest, null, 2)}\n`);
    const args = ["pack", "--silent", "--pack-destination", destination];
    execFileSync("npm", args, { cwd: folder, stdio: "inherit" });
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const main = JSON.parse(readFileSync("package.json", "utf8"));
const { version, license } = main;
const platform = `${process.platform}-${process.arch}`;

pack(
  {
    name: `seamgate-${platform}`,
    version,
    description: `The native module and executable of seamgate for ${platform}`,
    license,
    os: [process.platform],
    cpu: [process.arch],
    libc: process.platform === "linux" ? ["glibc"] : undefined,
    // Yarn would otherwise leave the executable in a zip file.
    preferUnplugged: true,
  },
  (folder) => cpSync(`dist/${platform}`, folder, { recursive: true }),
);

// Named only here, so that `npm install` in a checkout never fetches a release.
const optionalDependencies = Object.fromEntries(
  PLATFORMS.map((own) => [`seamgate-${own}`, version]),
);
const forCheckouts = { scripts: undefined, devDependencies: undefined, prettier: undefined };
pack({ ...main, ...forCheckouts, optionalDependencies }, (folder) => {
  const filter = (path) => ![platform, "LICENSE"].includes(basename(path));
  cpSync("dist", join(folder, "dist"), { recursive: true, filter });
  cpSync("README.md", join(folder, "README.md"));
});
