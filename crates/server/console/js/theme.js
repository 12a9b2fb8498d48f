/** Light or dark: the system's choice, unless the person makes another. */

import { h } from "./dom.js";
import { words } from "./format.js";

const KEY = "seamgate-theme";
const THEMES = ["system", "light", "dark"];

export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(KEY) ?? "system";
}

export function themeChooser() {
  const change = () => {
    localStorage.setItem(KEY, select.value);
    applyTheme();
  };
  const options = THEMES.map((value) => {
    return h("option", { value, selected: value === localStorage.getItem(KEY) }, words(value));
  });
  const select = h("select", { change }, options);
  return select;
}
