/** A real `seamgate serve` in a scratch folder, and agents that speak to it. */

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

const here = import.meta.dirname;
const binary = process.env.SEAMGATE_BIN ?? join(here, "../../target/debug/seamgate");

export class Server {
  folder = mkdtempSync(join(tmpdir(), "seamgate-console-"));
  policy = join(this.folder, "policy.yaml");
  project = join(this.folder, "project");
  #tokens = new Map();
  #calls = 0;
  #child;

  constructor() {
    mkdirSync(this.project);
    copyFileSync(join(here, "policy.yaml"), this.policy);
    const env = { PATH: process.env.PATH, HOME: this.folder };
    this.options = {
      cwd: this.project,
      env: { ...env, SEAMGATE_HOME: join(this.folder, "state") },
    };
  }

  /** A second start takes the address of the first. */
  async start() {
    const address = this.url ? new URL(this.url).host : "127.0.0.1:0";
    const words = ["--policy", this.policy, "serve", "--json", "--listen", address];
    this.#child = spawn(binary, words, { ...this.options, stdio: ["ignore", "pipe", "pipe"] });
    let errors = "";
    this.#child.stderr.on("data", (text) => (errors += text));
    const ended = once(this.#child, "close").then(() => []);
    const [line] = await Promise.race([once(createInterface(this.#child.stdout), "line"), ended]);
    assert.ok(line, `the server did not start: ${errors}`);
    ({ url: this.url, sign_in: this.link, user: this.user } = JSON.parse(line));
    return this;
  }

  async stop() {
    if (this.#child.kill("SIGKILL")) await once(this.#child, "close");
  }

  async remove() {
    await this.stop();
    rmSync(this.folder, { recursive: true, force: true });
  }

  command(words, { env, input } = {}) {
    const options = { ...this.options, env: { ...this.options.env, ...env }, input };
    return execFileSync(binary, words, { ...options, encoding: "utf8", stdio: "pipe" });
  }

  token(role, name) {
    const key = `${role} ${name}`;
    if (!this.#tokens.has(key)) {
      this.#tokens.set(key, this.command(["token", "create", `--${role}`, name]).trim());
    }
    return this.#tokens.get(key);
  }

  async #request(token, route, body) {
    const response = await fetch(`${this.url}/v1/${route}`, {
      method: body ? "POST" : "GET",
      headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
      body: typeof body === "object" ? JSON.stringify(body) : body,
    });
    const text = await response.text();
    assert.ok(response.ok, `${route}: ${text}`);
    return JSON.parse(text);
  }

  /** A request by an approver who is somewhere else. */
  api(route, body, approver = "finance") {
    return this.#request(this.token("approver", approver), route, body);
  }

  /** `event` is an object, or JSON text. */
  send(event, actor = "support-bot") {
    return this.#request(this.token("actor", actor), "events", event);
  }

  propose(tool, args, { actor, ...more } = {}) {
    const call = `c${++this.#calls}`;
    return this.send({ event: "before_action", run: "r1", call, tool, args, ...more }, actor);
  }

  /** An action that goes ahead, and its effect. */
  async perform(tool, args, outcome, { actor, ...more } = {}) {
    const event = { run: "r1", call: `c${++this.#calls}`, tool, args, ...more };
    const verdict = await this.send({ event: "before_action", ...event }, actor);
    assert.equal(verdict.decision, "allow", verdict.reason);
    await this.send({ event: "after_action", ...event, ...outcome }, actor);
  }

  /** Opens a ticket for finance, and gives its id. */
  async refund(order, more) {
    return (await this.propose("issue_refund", { order_id: order, amount: 600 }, more)).ticket;
  }

  /** Proposes a command from the scratch project, whose files the client then looks at. */
  shell(command, run = "r1") {
    const env = { SEAMGATE_SERVER: this.url, SEAMGATE_TOKEN: this.token("actor", "coding-agent") };
    const event = { event: "before_action", run, cwd: this.project, tool: "Bash" };
    const input = `${JSON.stringify({ ...event, args: { command } })}\n`;
    return JSON.parse(this.command(["hook", "json"], { env, input }));
  }

  git(...words) {
    execFileSync("git", words, { ...this.options, stdio: "pipe" });
  }
}
