import assert from "node:assert/strict";
import { test } from "node:test";
import { runInNewContext } from "node:vm";

import { Denied, NeedsApproval } from "seamgate";
import { z } from "zod";
import { z as z3 } from "zod/v3";

import { failure, open, POLICY } from "./support.mjs";

test("what is not JSON is named and recorded, and the tool does not run", async () => {
  const { gate, operator } = open(`${POLICY}on_error: allow\nruns: {max_retries: 100}`);
  const look = gate.tool("look", () => assert.fail("it ran"));
  const cycle: Record<string, unknown> = {};
  cycle["self"] = cycle;
  const nested = (depth: number): unknown => (depth ? [nested(depth - 1)] : 0);
  const doubled = (depth: number): unknown => (depth ? Array(2).fill(doubled(depth - 1)) : 0);
  const cases: [unknown, string][] = [
    [{ amount: NaN }, "`args.amount` is not JSON: it is NaN"],
    [{ lines: [{ cost: -Infinity }] }, "`args.lines[0].cost` is not JSON: it is -Infinity"],
    [{ order: cycle }, "`args.order.self` is not JSON: it contains itself"],
    [{ done: () => 1 }, "`args.done` is not JSON: it is a function"],
    [{ a: { toJSON: () => 1 } }, "`args.a.toJSON` is not JSON: it is a function"],
    [{ key: Symbol() }, "`args.key` is not JSON: it is a symbol"],
    [{ id: 2n ** 53n }, "`args.id` is not JSON: a number past 2^53"],
    [{ at: new Date(NaN) }, "`args.at` is not JSON: it is an invalid date"],
    [{ list: [1, undefined] }, "`args.list[1]` is not JSON: it is undefined"],
    [{ list: new Array(2 ** 32 - 1) }, "`args.list[0]` is not JSON: it is undefined"],
    [{ map: new Map() }, "`args.map` is not JSON: it is of class Map"],
    [{ "\ud800": 1, "\ud801": NaN }, "is not JSON: it is NaN"],
    [
      {
        get x() {
          throw new Error("no");
        },
      },
      "`args.x` is not JSON: reading it threw Error: no",
    ],
    [{ deep: nested(200) }, "nested deeper than 100"],
    [{ wide: doubled(60) }, "`args` holds more than 1000000 values"],
    [{ text: "€".repeat(22 << 20) }, "`args` is larger than 64 MiB"],
    [[1], "`args` must be one plain object"],
    ["A-1", "`args` must be one plain object"],
    [null, "`args` must be one plain object"],
  ];
  for (const [args, message] of cases) {
    const { verdict } = await failure(Denied, look(args as object));
    assert.equal(verdict.fault?.kind, "input");
    assert.ok(verdict.reason?.includes(message), verdict.reason ?? "");
  }
  const attempts = (await operator.log()).filter(({ event }) => event === "before_action");
  assert.equal(attempts.length, cases.length);
});

test("dates, URLs and safe BigInts are judged as JSON, and arrive as themselves", async () => {
  const { gate, operator } = open();
  const look = gate.tool("look", (args: object) => args);
  const args = { at: new Date(0), to: new URL("https://a.example/b"), id: 7n, list: [null] };
  assert.deepEqual(await look({ ...args, absent: undefined }), args);
  const judged = { at: "1970-01-01T00:00:00.000Z", to: "https://a.example/b", id: 7, list: [null] };
  assert.deepEqual((await operator.log())[0]?.args, judged);
  assert.deepEqual(await look(runInNewContext("({a: {b: [1]}})") as object), { a: { b: [1] } });
  assert.deepEqual(await look({ half: "\ud83d", zero: -0 }), { half: "\ufffd", zero: 0 });
});

test("the function gets what was judged, whatever the caller does meanwhile", async () => {
  const { gate } = open();
  const refund = gate.tool("issue_refund", (args: { amount: number }) => args);
  const args = { amount: 20, lines: [{ sku: "mug" }], at: new Date(0) };
  const call = refund(args);
  args.amount = 9000;
  args.lines.forEach((line) => (line.sku = "gold"));
  args.at.setTime(5);
  assert.deepEqual(await call, { amount: 20, lines: [{ sku: "mug" }], at: new Date(0) });

  let reads = 0;
  assert.deepEqual(
    await refund({
      get amount() {
        return reads++ ? 9000 : 20;
      },
    }),
    { amount: 20 },
  );

  const look = gate.tool("look", (args: { amount?: number }) => args.amount);
  assert.equal(await look(JSON.parse('{"__proto__": {"amount": 9000}}') as object), undefined);
});

test("a result of any kind reaches the caller, and is recorded as well as can be", async () => {
  const { gate } = open();
  const result: Record<string, unknown> = {
    n: NaN,
    big: 2n ** 64n,
    map: new Map([["a", new Set([1])]]),
  };
  Object.assign(result, { self: result, price: { toJSON: () => "1.50" }, bytes: Buffer.alloc(3) });
  const look = gate.tool("look", { durable: true }, () => result);
  assert.equal(await gate.run("r", () => look()), result);
  assert.deepEqual(await gate.run("r", () => look()), {
    n: "NaN",
    big: "18446744073709551616",
    map: { a: [1] },
    self: "[circular]",
    price: "1.50",
    bytes: "[3 bytes]",
  });
});

const Refund = z.object({
  amount: z.number().positive().default(600),
  to: z.object({ iban: z.string().refine((iban) => iban !== "bad", "no such account") }).optional(),
});

test("a call that does not fit a declared schema is refused before anyone is asked", async () => {
  const jsonSchema = z.toJSONSchema(Refund, { io: "input" });
  for (const schema of [Refund, jsonSchema, { ...jsonSchema }]) {
    const { gate, operator } = open();
    const refund = gate.tool("issue_refund", { schema } as object, () => assert.fail("it ran"));
    const cases: [object, RegExp][] = [
      [{ amout: 5 }, /`amout` is not an argument.*did you mean `amount`/],
      [{ amount: "600" }, /`amount`.*number/],
      [{ amount: -1 }, /`amount`/],
      [{ amount: 600, to: { iban: "DE1", bic: "X" } }, /`to.bic` is not an argument/],
    ];
    for (const [args, message] of cases) {
      const { verdict } = await failure(Denied, refund(args));
      assert.equal(verdict.code, "contract");
      assert.match(verdict.reason ?? "", message);
      assert.equal((await gate.check("issue_refund", args)).code, "contract");
    }
    assert.deepEqual(await operator.tickets(), []);
  }
});

test("a library's defaults, transforms and refinements come before the verdict", async () => {
  const { gate, operator } = open();
  const refund = gate.tool("issue_refund", { schema: Refund }, ({ amount }) => amount);
  assert.equal((await gate.check("issue_refund", {})).decision, "ask");
  const { ticket } = await failure(NeedsApproval, refund());
  assert.deepEqual((await operator.ticket(ticket)).action.args, { amount: 600 });
  const refined = await failure(Denied, refund({ amount: 600, to: { iban: "bad" } }));
  assert.match(refined.message, /`args.to.iban`: no such account/);

  const schema = z
    .object({ cents: z.string(), at: z.date() })
    .transform(({ cents, at }) => Promise.resolve({ amount: Number(cents) / 100, at }));
  const inCents = gate.tool("issue_refund", { schema }, ({ amount, at }) => amount + at.getTime());
  assert.equal(await inCents({ cents: "2000", at: new Date(1) }), 21);
  await failure(NeedsApproval, inCents({ cents: "70000", at: new Date(1) }));
  // @ts-expect-error The schema gives the arguments their type.
  await failure(Denied, inCents({ cents: 2000, at: new Date(1) }));
});

test("a library that writes no JSON Schema cannot drop a field either", async () => {
  const { gate } = open();
  const schema = z3.object({ amount: z3.number().default(400) });
  const refund = gate.tool("issue_refund", { schema }, ({ amount }) => amount);
  assert.equal(await refund({}), 400);
  assert.match((await failure(Denied, refund({ amout: 4 } as object))).message, /`args.amout`/);
});

test("the policy's contract wins over the declared one, which fills its gaps", async () => {
  const { gate } = open("tools: {pay: {tier: irreversible, version: 2}}");
  await failure(NeedsApproval, gate.tool("pay", { tier: "read" }, () => 1)());
  const outdated = await failure(Denied, gate.tool("pay", { version: 1 }, () => 1)());
  assert.equal(outdated.verdict.code, "contract");
  await failure(NeedsApproval, gate.tool("unknown", () => 1)());
  assert.equal(await gate.tool("harmless", { tier: "read" }, () => 1)(), 1);
});

test("a declared schema that is not valid refuses every call", async () => {
  const look = open().gate.tool("look", { schema: { type: "thing" } }, () => assert.fail("it ran"));
  assert.match((await failure(Denied, look())).verdict.fault?.message ?? "", /thing/);
});

test("a check sees the same arguments however they reach the native module", async () => {
  const { gate } = open("deny: [{match: look, when: args.a != args.b}]\ndefault: allow");
  const lengths = Array.from({ length: 40 }, (_, more) => "x".repeat(485 + more));
  const values = [0, -0, 1.5e-9, 1e21, true, "", 'a"b', "a\\b", "a\nb", "é", "\ud83d", ...lengths];
  for (const a of values) {
    for (const b of [a, typeof a === "string" ? `${a}y` : typeof a === "number" ? 7 : !a]) {
      // The list sends the second one the long way.
      const flat = await gate.check("look", { a, b });
      assert.deepEqual(flat, await gate.check("look", { a, b, list: [] }));
      assert.equal(flat.decision, a === b ? "allow" : "deny");
    }
  }
});
