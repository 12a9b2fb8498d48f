import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe"];
const rawText = ["textContent", "innerText", "append", "prepend", "replaceChildren"];
const forbid = (names, message) => names.map((property) => ({ property, message }));
const noMarkup = forbid(markup, "The console never parses markup.");

export default defineConfig(
  js.configs.recommended,
  { languageOptions: { globals: globals.browser }, rules: { eqeqeq: "error" } },
  { files: ["tests/**"], languageOptions: { globals: globals.node } },
  {
    files: ["crates/**"],
    rules: {
      "no-restricted-properties": [
        "error",
        ...noMarkup,
        ...forbid(rawText, "Use dom.js, which spells out hidden characters."),
      ],
    },
  },
  { files: ["crates/**/dom.js"], rules: { "no-restricted-properties": ["error", ...noMarkup] } },
);
