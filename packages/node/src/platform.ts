// Finds what is compiled for this platform: the native module and the `seamgate` executable.

import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

/** A build from a checkout holds the file itself. A release has it in an optional package. */
export function compiled(name: "seamgate" | "seamgate.node"): string {
  const platform = `${process.platform}-${process.arch}`;
  const own = join(__dirname, platform, name);
  try {
    return existsSync(own)
      ? own
      : createRequire(__filename).resolve(`seamgate-${platform}/${name}`);
  } catch {
    throw new Error(
      `The package seamgate-${platform} is missing. Install seamgate with its optional ` +
        "dependencies, and keep it out of bundles. There are packages for macOS and for Linux " +
        "with glibc, on x64 and arm64.",
    );
  }
}
