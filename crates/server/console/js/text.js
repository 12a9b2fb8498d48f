/** Finds what a reader would not see in a text, and spells it out. */

/** Controls, direction changes, blanks that pass for a space, and what fonts draw as nothing. */
const HIDDEN = String.raw`[\p{C}\p{Default_Ignorable_Code_Point}\u2800\ufffc]|(?! )\p{Z}`;
/** Accents piled so high that they would cover other lines. */
const PILED = String.raw`\p{M}(?<=\p{M}{5})`;
/** So much blank space that what follows would be out of sight. */
const GAP = String.raw`[ \t]{80,}|\n(?:[ \t]{0,79}\r?\n){4,}`;

const IN_LINE = new RegExp(` {80,}|(?:${HIDDEN}|${PILED})+`, "gu");
const IN_BLOCK = new RegExp(`${GAP}|\\n|(?:(?![\\n\\t])(?:${HIDDEN}|${PILED}))+`, "gu");

const ESCAPES = new Map([
  ["\n", "\\n"],
  ["\r", "\\r"],
  ["\t", "\\t"],
]);

/** @typedef {{ kind: "plain" | "hidden" | "break", text: string }} Piece */

/**
 * `text` in pieces. Only a block keeps its tabs and line breaks.
 * @param {string} text
 * @param {boolean} isBlock
 * @returns {Generator<Piece>}
 */
export function* pieces(text, isBlock) {
  let from = 0;
  for (const { 0: found, index } of text.matchAll(isBlock ? IN_BLOCK : IN_LINE)) {
    if (index > from) yield { kind: "plain", text: text.slice(from, index) };
    const breaks = isBlock && found.startsWith("\n");
    if (!breaks || found.length > 1) yield { kind: "hidden", text: codes(found) };
    if (breaks) yield { kind: "break", text: "\n" };
    from = index + found.length;
  }
  if (from < text.length) yield { kind: "plain", text: text.slice(from) };
}

/**
 * `text` for a place that holds no elements, such as an attribute or the window's title.
 * @param {string} text
 */
export function spelt(text) {
  const spell = (/** @type {Piece} */ own) => (own.kind === "plain" ? own.text : `[${own.text}]`);
  return Array.from(pieces(text, false), spell).join("");
}

/**
 * The start of `text`, with `…` for the rest.
 * @param {string} text
 * @param {number} length
 */
export function clipped(text, length) {
  return text.length > length ? `${text.slice(0, boundary(text, length))}…` : text;
}

/**
 * `index`, or the one before it if it would split a character.
 * @param {string} text
 * @param {number} index
 */
export function boundary(text, index) {
  return (text.codePointAt(index - 1) ?? 0) > 0xffff ? index - 1 : index;
}

/**
 * `U+202E U+200B×3`
 * @param {string} characters
 */
function codes(characters) {
  const names = Array.from(characters.matchAll(/(.)\1*/gsu), ([repeats, character = ""]) => {
    const hex = (character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0");
    const times = repeats.length / character.length;
    return (ESCAPES.get(character) ?? `U+${hex}`) + (times > 1 ? `×${times}` : "");
  });
  return names.join(" ");
}
