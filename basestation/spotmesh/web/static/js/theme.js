// Light or dark: the device's choice, until the person makes their own.

const root = document.documentElement;
const deviceIsDark = matchMedia("(prefers-color-scheme: dark)");

/** A colour of the present theme, for what is drawn rather than styled. */
export const colour = (name) => getComputedStyle(root).getPropertyValue(`--${name}`).trim();

function apply() {
  root.dataset.theme = localStorage.theme ?? (deviceIsDark.matches ? "dark" : "light");
  dispatchEvent(new Event("theme"));
}

export function switchTheme() {
  localStorage.theme = root.dataset.theme === "dark" ? "light" : "dark";
  apply();
}

deviceIsDark.onchange = apply;
apply();
