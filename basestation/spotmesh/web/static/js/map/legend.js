// The map's key, and what a site's tooltip says.

import { h } from "../dom.js";
import { between, number } from "../format.js";
import { keyEntry, swatch } from "../widgets.js";
import { LEVELS, levelOf } from "./levels.js";

const ORDER = [4, 3, 2, 5, 6, 7, 1, 0];
const ALWAYS = [2, 5, 6, 7];

export function legend(levels, ...extras) {
  const present = new Set([...ALWAYS, ...levels]);
  const entries = ORDER.filter((index) => present.has(index)).map((index) => LEVELS[index]);
  return [entries.map(({ shape, colour, label }) => keyEntry(shape, colour, label)), extras];
}

/** The level of each site in an answer from /api/map. */
export const levelsOf = ({ value, score }) => value.map((reading, row) => levelOf(reading, score[row]));

export function describeSite({ value, score, low, high }, row, unit) {
  const level = LEVELS[levelOf(value[row], score[row])];
  return [
    h(
      "div",
      {},
      swatch(level.shape, level.colour),
      level.label,
      value[row] != null && `: ${number(value[row], unit)}`,
    ),
    low[row] != null && h("div.muted", {}, `Normally ${between(low[row], high[row], unit)}`),
  ];
}
