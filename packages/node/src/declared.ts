// A tool's contract as its code declares it, and arguments made ready for the gate.

import { built, native, type NativeTool } from "./native.js";
import type { ToolOptions } from "./options.js";
import {
  dropped,
  inputSchema,
  isStandard,
  wordIssues,
  type JsonSchema,
  type StandardSchema,
} from "./schema.js";
import { Flaw, isPlain, messageOf, pathOf, snapshot, type Snapshot } from "./values.js";

/** Arguments to be judged, or else the `flaw` for which the call is refused. */
export type Prepared = (
  { readonly args: Snapshot<object>; readonly flaw?: undefined } | { readonly flaw: string }
) & {
  /** The arguments as given, if validation failed or left some out: the contract may say why. */
  readonly suspect?: string;
};

export class Declared {
  readonly name: string;
  readonly options: ToolOptions;
  /** For prepared arguments. */
  readonly tool: NativeTool;
  /** For suspect ones. */
  readonly strictTool: NativeTool;
  readonly #validator: StandardSchema | undefined;
  readonly #hasInputSchema: boolean;

  constructor(name: string, options: ToolOptions, schema?: JsonSchema | StandardSchema) {
    if (typeof name !== "string" || !name) throw new TypeError("a tool needs a name");
    const entry = { ...options, durable: undefined, waitMs: undefined };
    const declare = (schema?: object) =>
      built("contract", { ...entry, schema }, (text) => new native.Tool(name, text));
    this.name = name;
    this.options = options;
    this.#validator = isStandard(schema) ? schema : undefined;
    // What a library's schema puts out need not fit what it takes, and is valid as it is.
    this.tool = declare(this.#validator ? undefined : schema);
    const input = this.#validator && inputSchema(this.#validator);
    this.#hasInputSchema = input !== undefined;
    this.strictTool = input ? declare(input) : this.tool;
  }

  /** Whether a library's schema has a say in what is judged. */
  get validates(): boolean {
    return this.#validator !== undefined;
  }

  /** Copies `args` before anything is awaited, and has the schema fill in its defaults. */
  prepare(args: unknown): Prepared | Promise<Prepared> {
    const given = copied(args);
    const validator = this.#validator;
    return validator && given.flaw === undefined ? this.#validate(validator, given.args) : given;
  }

  async #validate(validator: StandardSchema, given: Snapshot<object>): Promise<Prepared> {
    const suspect = given.text;
    let validation;
    try {
      validation = await validator["~standard"].validate(given.copy);
    } catch (error) {
      return { suspect, flaw: `the schema of ${this.name} threw ${messageOf(error)}` };
    }
    if (validation.issues) return { suspect, flaw: wordIssues(validation.issues) };
    const prepared = copied(validation.value);
    // Libraries drop a misspelt field in silence, and a default may then take its place.
    const stray = dropped(given.copy, validation.value);
    if (!stray) return prepared;
    if (this.#hasInputSchema) return { ...prepared, suspect };
    return { flaw: `\`${pathOf("args", stray)}\` is not an argument of this tool` };
  }
}

export function copied(args: unknown = {}): Prepared {
  try {
    if (!isPlain(args) || Array.isArray(args)) return { flaw: "`args` must be one plain object" };
    return { args: snapshot(args, "args") };
  } catch (error) {
    return { flaw: error instanceof Flaw ? error.message : messageOf(error) };
  }
}
