// How unusual a site is, as a colour and also a size and shape, so that hue is never the only cue.

/** In drawing order: the most unusual go on top. `colour` names a variable of the theme. */
export const LEVELS = [
  { colour: "silent", label: "No data", size: 0.9, shape: "cross" },
  { colour: "normal", label: "Not scored", size: 0.8, shape: "ring" },
  { colour: "normal", label: "Normal", size: 0.8, shape: "dot" },
  { colour: "below-1", label: "Low", size: 1.1, shape: "down" },
  { colour: "below-2", label: "Very low", size: 1.45, shape: "down" },
  { colour: "above-1", label: "Raised", size: 1.05, shape: "dot" },
  { colour: "above-2", label: "High", size: 1.25, shape: "dot" },
  { colour: "above-3", label: "Very high", size: 1.5, shape: "dot" },
  { colour: "accent", label: "Gateway", size: 1.4, shape: "square" },
];

export const NORMAL = 2;

/** The index into LEVELS. A score is the distance from normal in the site's usual spreads. */
export function levelOf(value, score) {
  if (score == null) return value == null ? 0 : 1;
  if (score <= -3) return score <= -6 ? 4 : 3;
  return score < 2.5 ? NORMAL : score < 4 ? 5 : score < 6 ? 6 : 7;
}
