// JavaScript values as JSON: arguments exactly, and results as well as can be.

import { types } from "node:util";

/** Leaves room for the records and tickets around a value, which are read to a depth of 128. */
const MAX_DEPTH = 100;
/** The most that a value may weigh, as JSON. */
const MAX_BYTES = 64 << 20;
/** The most values that it may hold, which bounds the work on one that shares its parts. */
const MAX_VALUES = 1_000_000;
/** How many steps of the path to a flaw its message shows, and how much of each. */
const STEPS_SHOWN = 8;
const KEY_SHOWN = 60;

/** Why a value cannot be told as JSON, in words that name the place. */
export class Flaw extends Error {}

/** A copy that nobody else holds, and the same as JSON. */
export interface Snapshot<T> {
  readonly copy: T;
  readonly text: string;
}

/** Reads `value` once. Throws a `Flaw`, in which it is called `name`, unless it is JSON. */
export function snapshot<T>(value: T, name: string): Snapshot<T> {
  return new Reader(name, false).snapshot(value);
}

/** `value` as JSON, with what has no such form described in text. Only its size can be a `Flaw`. */
export function described(value: unknown, name: string): string {
  return new Reader(name, true).snapshot(value).text;
}

/** Whether `value` is an object of no class, from this realm or another. */
export function isPlain(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === Object.prototype || !prototype || !Object.getPrototypeOf(prototype);
}

/** The path of `steps` from `name`, as code would spell it. */
export function pathOf(name: string, steps: readonly PropertyKey[]): string {
  const spell = (step: PropertyKey) =>
    typeof step === "number" ? `[${step}]` : `.${String(step).slice(0, KEY_SHOWN)}`;
  return name + steps.slice(0, STEPS_SHOWN).map(spell).join("");
}

/** What was thrown, in one line. */
export function messageOf(thrown: unknown): string {
  try {
    return isPlain(thrown) ? JSON.stringify(thrown) : String(thrown);
  } catch {
    return "an error that cannot be shown";
  }
}

class Reader {
  readonly #name: string;
  readonly #describes: boolean;
  readonly #holders: object[] = [];
  readonly #path: (string | number)[] = [];
  #characters = 0;
  #values = 0;
  #hasBigInts = false;

  constructor(name: string, describes: boolean) {
    this.#name = name;
    this.#describes = describes;
  }

  snapshot<T>(value: T): Snapshot<T> {
    try {
      const copy = this.#read(value) as T;
      const text = JSON.stringify(copy, this.#hasBigInts ? bigIntAsNumber : undefined);
      if (text.length > MAX_BYTES / 3) this.#limit(Buffer.byteLength(text));
      return { copy, text };
    } catch (error) {
      // A getter or a proxy can throw anything.
      throw error instanceof Flaw ? error : this.#flaw(`reading it threw ${messageOf(error)}`);
    }
  }

  #read(value: unknown): unknown {
    if (++this.#values > MAX_VALUES) {
      throw new Flaw(`\`${this.#name}\` holds more than ${MAX_VALUES} values`);
    }
    switch (typeof value) {
      case "string":
        return this.#text(value);
      case "boolean":
        return value;
      case "number":
        // JSON has no negative zero.
        return Number.isFinite(value) ? value + 0 : this.#unfit(`it is ${value}`, String(value));
      case "bigint":
        this.#hasBigInts = true;
        return Number.isSafeInteger(Number(value))
          ? value
          : this.#unfit("a number past 2^53 cannot be held exactly; send it as text", `${value}`);
      case "object":
        return value && this.#holder(value);
      case "undefined":
        return this.#unfit("it is undefined", null);
      default:
        return this.#unfit(`it is a ${typeof value}`, `[${typeof value}]`);
    }
  }

  /** Half a character reaches a file or a socket as U+FFFD, so that is what is judged. */
  #text(text: string): string {
    this.#limit((this.#characters += text.length));
    return text.toWellFormed();
  }

  #holder(holder: object): unknown {
    if (this.#holders.includes(holder)) return this.#unfit("it contains itself", "[circular]");
    if (this.#holders.length === MAX_DEPTH) {
      throw this.#flaw(`it is nested deeper than ${MAX_DEPTH}`);
    }
    this.#holders.push(holder);
    const copy = this.#contents(holder);
    this.#holders.pop();
    return copy;
  }

  #contents(holder: object): unknown {
    if (Array.isArray(holder)) return this.#items(holder);
    if (isPlain(holder) && !(this.#describes && "toJSON" in holder)) return this.#fields(holder);
    if (types.isDate(holder)) {
      const date = new Date(holder);
      return Number.isNaN(date.getTime()) ? this.#unfit("it is an invalid date", null) : date;
    }
    if (holder instanceof URL) return new URL(this.#text(holder.href));
    if (this.#describes) return this.#simpler(holder);
    // No copy of it could be both of its class and sure to hold only what was judged.
    const kind = (holder as { constructor?: { name?: string } }).constructor?.name ?? "object";
    throw this.#flaw(`it is of class ${kind}; pass text, a number, an array or a plain object`);
  }

  #simpler(holder: object): unknown {
    if (ArrayBuffer.isView(holder) || types.isAnyArrayBuffer(holder)) {
      return `[${holder.byteLength} bytes]`;
    }
    if (types.isSet(holder)) return this.#items([...holder]);
    if (types.isMap(holder)) return this.#fields(Object.fromEntries(holder) as object);
    if (types.isNativeError(holder)) return this.#text(messageOf(holder));
    const { toJSON } = holder as { toJSON?: unknown };
    const simpler: unknown = typeof toJSON === "function" ? toJSON.call(holder) : holder;
    return simpler === holder ? this.#fields(holder) : this.#read(simpler);
  }

  #items(items: readonly unknown[]): unknown[] {
    const copy = [];
    for (let at = 0; at < items.length; at++) {
      this.#path.push(at);
      copy.push(this.#read(items[at]));
      this.#path.pop();
    }
    return copy;
  }

  #fields(fields: object): Record<string, unknown> {
    const copy: Record<string, unknown> = {};
    for (const key of Object.keys(fields)) {
      this.#path.push(key);
      const field = (fields as Record<string, unknown>)[key];
      if (field !== undefined) setField(copy, this.#text(key), this.#read(field));
      this.#path.pop();
    }
    return copy;
  }

  #limit(bytes: number): void {
    if (bytes > MAX_BYTES) {
      throw new Flaw(`\`${this.#name}\` is larger than ${MAX_BYTES >> 20} MiB`);
    }
  }

  #unfit(why: string, description: string | null): string | null {
    if (!this.#describes) throw this.#flaw(why);
    return description;
  }

  #flaw(why: string): Flaw {
    return new Flaw(`\`${pathOf(this.#name, this.#path)}\` is not JSON: ${why}`);
  }
}

function setField(fields: Record<string, unknown>, key: string, value: unknown): void {
  if (key === "__proto__") {
    // Assigning it would give the tool inherited fields that the gate never saw.
    const ordinary = { enumerable: true, writable: true, configurable: true };
    Object.defineProperty(fields, key, { ...ordinary, value });
  } else {
    fields[key] = value;
  }
}

/** Looks past `value`, since programs often give BigInt a `toJSON` that writes text. */
function bigIntAsNumber(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const own = this[key];
  return typeof own === "bigint" ? Number(own) : value;
}
