// Small, flat arguments written as JSON where the native module can read them. For a check, going
// by way of a copy and a string would cost a fifth as much again as deciding.

/** Two bytes of length, and then the JSON. */
export const scratch = Buffer.alloc(1024);

const START = 2;
const [QUOTE, BACKSLASH, COMMA, COLON, OPEN, CLOSE] = [0x22, 0x5c, 0x2c, 0x3a, 0x7b, 0x7d];
/** A position past the end, where a write is dropped, and from which there is no way back. */
const UNFIT = scratch.length + 1;

/** Whether `args` is now in `scratch`: a plain object of numbers, booleans and printable ASCII. */
export function writeFlat(args: unknown): boolean {
  let keys, values;
  try {
    if (!args || Object.getPrototypeOf(args) !== Object.prototype) return false;
    // Getters run before anything is written, since one might make a check of its own.
    keys = Object.keys(args);
    values = Object.values(args);
  } catch {
    return false;
  }
  if (keys.length !== values.length) return false;
  let at = START;
  scratch[at++] = OPEN;
  for (let field = 0; field < keys.length && at < UNFIT; field++) {
    if (field > 0) scratch[at++] = COMMA;
    at = writeQuoted(keys[field] as string, at);
    scratch[at++] = COLON;
    at = writeValue(values[field], at);
  }
  scratch[at++] = CLOSE;
  scratch[0] = (at - START) & 0xff;
  scratch[1] = (at - START) >> 8;
  return at < UNFIT;
}

function writeValue(value: unknown, at: number): number {
  if (typeof value === "string") return writeQuoted(value, at);
  if (typeof value === "number" && Number.isFinite(value)) return writeBare(`${value}`, at);
  return typeof value === "boolean" || value === null ? writeBare(`${value}`, at) : UNFIT;
}

function writeQuoted(text: string, at: number): number {
  scratch[at] = QUOTE;
  const end = writeBare(text, at + 1);
  scratch[end] = QUOTE;
  return end + 1;
}

function writeBare(text: string, at: number): number {
  if (at + text.length >= UNFIT) return UNFIT;
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code < 0x20 || code > 0x7e || code === QUOTE || code === BACKSLASH) return UNFIT;
    scratch[at + index] = code;
  }
  return at + text.length;
}
