// Calls tools through the gateway with an official TypeScript client, and prints the results.
// Usage: client.mjs PACKAGES_FOLDER legacy|modern CALLS_JSON COMMAND...
import { createRequire } from "node:module";
import process from "node:process";

const [folder, era, calls, command, ...args] = process.argv.slice(2);
const load = createRequire(`${folder}/`);
const modern = era === "modern";
const { Client } = load(`@modelcontextprotocol/${modern ? "client" : "sdk/client/index.js"}`);
const { StdioClientTransport } = load(
  `@modelcontextprotocol/${modern ? "client/stdio" : "sdk/client/stdio.js"}`,
);

const options = modern ? { versionNegotiation: { mode: "auto" } } : {};
const client = new Client({ name: "test", version: "1" }, options);
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
await client.listTools();
const results = [];
for (const [name, values] of JSON.parse(calls)) {
  results.push(await client.callTool({ name, arguments: values }));
}
await client.close();
process.stdout.write(JSON.stringify(results));
