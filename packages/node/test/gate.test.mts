import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { Denied, Gate, GateError, NeedsApproval, NotExecuted, Operator } from "seamgate";

import { failure, open, POLICY, scratch } from "./support.mjs";

test("an allowed call runs, and leaves its attempt and its effect", async () => {
  const { refund, operator } = open();
  assert.deepEqual(await refund({ amount: 20 }), { receipt: 1 });
  const [attempt, effect, ...rest] = await operator.log();
  assert.deepEqual([attempt?.event, effect?.event, rest], ["before_action", "after_action", []]);
  assert.deepEqual([attempt?.args, attempt?.actor], [{ amount: 20 }, "support-bot"]);
  assert.match(attempt?.execution_id ?? "", /^x_/);
  assert.equal(effect?.execution_id, attempt?.execution_id);
});

test("a refusal carries its verdict", async () => {
  const { refund, paid } = open();
  const { verdict, message } = await failure(Denied, refund({ amount: 60_000 }));
  assert.deepEqual([verdict.decision, verdict.rule, paid], ["deny", "huge-refund", []]);
  assert.match(message, /far too much/);
});

test("an approval serves the same arguments, once", async () => {
  const { refund, operator, paid } = open();
  const { ticket } = await failure(NeedsApproval, refund({ amount: 600 }));
  assert.equal((await failure(NeedsApproval, refund({ amount: 600 }))).ticket, ticket);
  await operator.approve(ticket);
  await failure(NeedsApproval, refund({ amount: 9000 }));
  const outcomes = await Promise.allSettled([1, 2, 3].map(() => refund({ amount: 600 })));
  assert.equal(outcomes.filter(({ status }) => status === "fulfilled").length, 1);
  assert.deepEqual(paid, [600]);
});

test("only an operator decides, and only as an approver", async () => {
  const { gate, refund, operator } = open();
  const { ticket } = await failure(NeedsApproval, refund({ amount: 600 }));
  assert.ok(!("approve" in gate));
  assert.equal(
    (await failure(GateError, operator.approve(ticket, { by: "lee" }))).kind,
    "forbidden",
  );
  assert.equal((await failure(GateError, operator.approve("t_none"))).kind, "unknown");
  assert.equal((await failure(GateError, operator.reject(ticket, " "))).kind, "input");
  await operator.reject(ticket, "Offer a voucher.");
  assert.equal((await failure(GateError, operator.approve(ticket))).kind, "settled");
  assert.match((await failure(Denied, refund({ amount: 600 }))).message, /dana.*Offer a voucher/);
});

test("a halt stops every call until it is lifted", async () => {
  const { refund, operator, paid } = open();
  await operator.halt("support-bot");
  assert.equal((await failure(Denied, refund({ amount: 1 }))).verdict.code, "suspended");
  await operator.liftHalt();
  await refund({ amount: 2 });
  assert.deepEqual(paid, [2]);
});

test("a check records nothing", async () => {
  const { gate, operator } = open();
  const decisions = [];
  for (const amount of [20, 20, 600, 60_000, NaN]) {
    decisions.push((await gate.check("issue_refund", { amount })).decision);
  }
  assert.deepEqual(decisions, ["allow", "allow", "ask", "deny", "deny"]);
  assert.equal((await gate.check("Bash", { command: "rm -rf /" })).decision, "deny");
  assert.deepEqual([await operator.log(), await operator.tickets()], [[], []]);
});

test("a wait ends with the decision, its time or its signal", async () => {
  const { gate, refund, operator } = open();
  const { ticket } = await failure(NeedsApproval, refund({ amount: 600 }));
  assert.equal((await gate.wait(ticket, { timeoutMs: 20 })).status, "open");
  await assert.rejects(gate.wait(ticket, { signal: AbortSignal.timeout(20) }), /timeout/);
  assert.equal((await failure(GateError, gate.wait("t_none"))).kind, "unknown");
  const waiting = gate.wait(ticket);
  await operator.approve(ticket, { note: "Fine." });
  const { status, decided_by, note } = await waiting;
  assert.deepEqual([status, decided_by, note], ["approved", "dana", "Fine."]);
});

test("a tool with `waitMs` goes on once a person approves", async () => {
  const { gate, operator } = open();
  const waiting = (waitMs: number) => gate.tool("issue_refund", { waitMs }, () => "paid");
  const { ticket } = await failure(NeedsApproval, waiting(20)({ amount: 600 }));
  const call = waiting(60_000)({ amount: 600 });
  setTimeout(() => void operator.approve(ticket), 100);
  assert.equal(await call, "paid");
});

test("a rule about results withholds one, also one too large to see", async () => {
  const { gate } = open(`${POLICY}  - {at: after_action, match: look, when: result.balance < 0}`);
  const look = gate.tool("look", ({ balance }: { balance: number }) => ({ balance }));
  assert.deepEqual(await look({ balance: 1 }), { balance: 1 });
  await failure(Denied, look({ balance: -1 }));
  const vast = gate.tool("look", () => ({ balance: 1, rest: "x".repeat(65 << 20) }));
  assert.match((await failure(Denied, vast())).message, /larger than 64 MiB/);
});

test("a tool's own error comes through, and says whether a retry is safe", async () => {
  const cases: [Error, string | undefined][] = [
    [new NotExecuted("no connection"), undefined],
    [new Error("card declined"), "duplicate"],
    [new Error("fetch failed", { cause: new Error("connect ETIMEDOUT") }), "unknown_outcome"],
    [new DOMException("stopped", "AbortError"), "unknown_outcome"],
  ];
  for (const [error, code] of cases) {
    const { gate, refund } = open();
    const failing = gate.tool("issue_refund", () => Promise.reject(error));
    await gate.run("r", async () => {
      assert.equal(await failure(Object, failing({ amount: 5 })), error);
      const retry = refund({ amount: 5 });
      await (code ? assert.rejects(retry, (stop: Denied) => stop.verdict.code === code) : retry);
    });
  }
});

test("mistakes at set-up are named at once", () => {
  const { gate, policy, home } = open();
  const broken = join(scratch(), "broken.yaml");
  writeFileSync(broken, "denny: [look]");
  const cases: [() => unknown, RegExp][] = [
    [() => new Gate(broken, { home }), /GateError.*denny/s],
    [() => new Gate(`${policy}.missing`, { home }), /GateError.*missing/s],
    [() => new Gate(policy, { home, actr: "x" } as object), /GateError.*actr/],
    [() => new Operator({ home } as never), /options come second/],
    [() => gate.tool("t", { tier: "final" as "read" }, () => 1), /GateError.*final/],
    [() => gate.tool("t", { teir: "read" } as object, () => 1), /GateError.*teir/],
    [() => gate.tool("", () => 1), /needs a name/],
    [() => gate.tool("t", {}, undefined as never), /needs a function/],
    [() => gate.tool("t", ((a: object, b: object) => [a, b]) as never), /as one object/],
    [
      () =>
        gate.tool("t", function* () {
          yield 1;
        }),
      /generator/,
    ],
    [() => gate.run(""), /not empty/],
  ];
  for (const [mistake, message] of cases) assert.throws(mistake, message);
});

test("a store that cannot be written refuses the call", async () => {
  const { policy } = open();
  const look = new Gate(policy, { home: join(policy, "state") }).tool("look", () => assert.fail());
  assert.equal((await failure(Denied, look())).verdict.fault?.kind, "store");
});

test("an approval can be withdrawn until it is spent", async () => {
  const { refund, paid, operator } = open();
  const { ticket: id } = await failure(NeedsApproval, refund({ amount: 600 }));
  await operator.approve(id);
  await assert.rejects(operator.reject(id, "Too late."), /dana/);
  const ticket = await operator.withdraw(id, { note: "Wrong order." });
  assert.deepEqual([ticket.status, ticket.prompt, ticket.loss_count], ["open", null, 0]);
  assert.deepEqual(
    ticket.decisions.map(({ decision, by, note }) => [decision, by, note]),
    [
      ["approved", "dana", null],
      ["withdrawn", "dana", "Wrong order."],
    ],
  );
  await failure(NeedsApproval, refund({ amount: 600 }));
  await operator.approve(id);
  await refund({ amount: 600 });
  const { kind } = await failure(GateError, operator.withdraw(id));
  assert.deepEqual([kind, paid], ["settled", [600]]);
});
