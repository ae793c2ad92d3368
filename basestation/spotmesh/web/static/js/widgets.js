// Small pieces that several pages use.

import { h } from "./dom.js";
import { percent } from "./format.js";
import { icon } from "./icons.js";
import { link, select } from "./route.js";
import { siteName } from "./station.js";

export const card = (title, ...body) =>
  h("section.card", { key: title }, h("header", {}, h("h2", {}, title)), body);

/** One fact in large type, with a line of detail. */
export function fact(symbol, label, value, detail, tone) {
  return h(
    "div.fact",
    { class: tone },
    h("div.label", {}, symbol && icon(symbol), label),
    h("div.value", {}, value),
    h("div.muted", {}, detail),
  );
}

/** `columns` maps each heading to a function of a row. On a phone the rows become labelled blocks. */
export function table(rows, keyOf, columns, look) {
  const cells = (row) =>
    Object.entries(columns).map(([label, cell]) => h("td", { "data-label": label }, cell(row)));
  return h(
    "table",
    { class: look },
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        Object.keys(columns).map((label) => h(label ? "th" : "td", {}, label)),
      ),
    ),
    h(
      "tbody",
      {},
      rows.map((row) => h("tr", { key: keyOf(row) }, cells(row))),
    ),
  );
}

/** Buttons that set one key of the URL. */
export function segments(key, labels, chosen) {
  const button = ([value, label]) =>
    h("button", { "aria-pressed": value === chosen, onclick: () => select({ [key]: value }) }, label);
  return h("div.segments", { role: "group", "aria-label": key }, Object.entries(labels).map(button));
}

/** A bar, for a number that is also written beside it. */
export function meter(share, tone) {
  const width = percent(Math.min(share, 1));
  return h("div.meter", { class: tone }, h("i", { style: { width } }));
}

export const siteLink = (site, view) => h("a", { href: link("", { site, ...view }) }, siteName(site));

export const field = (label, attributes) => h("label", {}, label, h("input", attributes));

export const swatch = (shape, colour) =>
  h("i.swatch", { class: shape, style: { color: `var(--${colour})` } });

export const keyEntry = (shape, colour, label) => h("span", {}, swatch(shape, colour), label);
