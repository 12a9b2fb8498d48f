// Schemas from validation libraries, through the Standard Schema interface that they share.

import { isPlain, pathOf } from "./values.js";

/** How many of a call's issues one refusal names. */
const ISSUES_NAMED = 5;

/** A JSON Schema, as a literal or under some library's interface. */
export type JsonSchema = (Readonly<Record<string, unknown>> | object) & {
  readonly "~standard"?: never;
};

interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

type Validation<Output> =
  { readonly value: Output; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

/** A schema of zod, Valibot, ArkType or another library that implements Standard Schema. */
export interface StandardSchema<Input = unknown, Output = Input> {
  readonly "~standard": {
    readonly validate: (value: unknown) => Validation<Output> | Promise<Validation<Output>>;
    readonly types?: { readonly input: Input; readonly output: Output } | undefined;
    readonly jsonSchema?: {
      readonly input: (options: {
        readonly target: "draft-2020-12";
        readonly libraryOptions?: Record<string, unknown>;
      }) => object;
    };
  };
}

export function isStandard(schema: unknown): schema is StandardSchema {
  return "~standard" in Object(schema);
}

/** The JSON Schema of what `schema` takes, if its library can write one. */
export function inputSchema(schema: StandardSchema): object | undefined {
  try {
    const libraryOptions = { unrepresentable: "any" };
    return schema["~standard"].jsonSchema?.input({ target: "draft-2020-12", libraryOptions });
  } catch {
    return undefined;
  }
}

export function wordIssues(issues: readonly Issue[]): string {
  const word = ({ path = [], message }: Issue) => {
    const steps = path.map((step) => (typeof step === "object" ? step.key : step));
    return `\`${pathOf("args", steps)}\`: ${message}`;
  };
  return issues.slice(0, ISSUES_NAMED).map(word).join("; ");
}

/** The path to the first field of `given` that validation has left out of `kept`. */
export function dropped(given: unknown, kept: unknown): PropertyKey[] | undefined {
  const areArrays = Array.isArray(given) && Array.isArray(kept);
  if (!areArrays && !(isPlain(given) && isPlain(kept))) return undefined;
  for (const [key, field] of Object.entries(given)) {
    const counterpart = (kept as Record<string, unknown>)[key];
    const below = areArrays || Object.hasOwn(kept, key) ? dropped(field, counterpart) : [];
    if (below) return [areArrays ? Number(key) : key, ...below];
  }
  return undefined;
}
