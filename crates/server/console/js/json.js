/** JSON whose numbers keep every digit: an approver must see the account that will be paid. */

const LONG_NUMBER = /[:,[]\s*-?[\d.]{16}/;

/** @type {{ rawJSON?: (source: string) => object, isRawJSON?: (value: unknown) => boolean }} */
const exact = /** @type {object} */ (JSON);

/**
 * An integer that a double would round becomes an object, which `JSON.stringify` writes as it came.
 * @param {string} text
 * @returns {any}
 */
export function parse(text) {
  return JSON.parse(text, LONG_NUMBER.test(text) ? keepDigits : undefined);
}

/**
 * @param {unknown} value
 * @returns {value is Record<string, unknown>}
 */
export function isMap(value) {
  return !!value && typeof value === "object" && !Array.isArray(value) && !exact.isRawJSON?.(value);
}

/**
 * @param {string} _key
 * @param {unknown} value
 * @param {{ source: string }} [context]
 */
function keepDigits(_key, value, context) {
  if (typeof value !== "number" || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
  return context && exact.rawJSON
    ? exact.rawJSON(context.source)
    : `about ${value} (this browser rounds it)`;
}
