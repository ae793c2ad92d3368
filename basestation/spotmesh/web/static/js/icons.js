// Line icons on a 24-unit grid.

import { svg } from "./dom.js";

const CIRCLE = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18z";
const BELL = "M6 16V10a6 6 0 0 1 12 0v6l2 2H4zM10 21h4";
const PATHS = {
  map: "M3 6l6-2 6 2 6-2v14l-6 2-6-2-6 2zM9 4v14M15 6v14",
  bell: BELL,
  silence: `${BELL}M3 3l18 18`,
  fleet: "M12 12v9M8 8a5.5 5.5 0 0 0 0 8M16 8a5.5 5.5 0 0 1 0 8M5 5a10 10 0 0 0 0 14M19 5a10 10 0 0 1 0 14",
  detector: "M2 13h4l3-8 5 15 3-7h5",
  theme: "M20 14.5A8.5 8.5 0 1 1 9.5 4a7 7 0 0 0 10.5 10.5z",
  check: "M5 12.5l4.5 4.5L19 7.5",
  calm: `${CIRCLE}M8 12.5l3 3 5-6`,
  cross: "M6 6l12 12M18 6L6 18",
  critical: "M8 3h8l5 5v8l-5 5H8l-5-5V8zM12 8v5M12 16v.3",
  warning: "M12 3l10 18H2zM12 10v4.5M12 17.5v.3",
  info: `${CIRCLE}M12 11v5M12 8v.3`,
  clock: `${CIRCLE}M12 7v5l3 2`,
  pin: "M12 21c-4-4-7-7.5-7-11a7 7 0 0 1 14 0c0 3.5-3 7-7 11zM12 8a2 2 0 1 0 0 4 2 2 0 0 0 0-4z",
  gauge: "M4 18a9 9 0 1 1 16 0M12 14l4-5",
  move: "M4 19L19 5M10 5h9v9",
  back: "M15 5l-7 7 7 7",
  play: "M7 4v16l13-8z",
  pause: "M8 5v14M16 5v14",
  leave: "M10 4H5v16h5M10 12h11M17 8l4 4-4 4",
  fit: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
};

export const icon = (name) =>
  svg("svg", { viewBox: "0 0 24 24", class: "icon", "aria-hidden": true }, svg("path", { d: PATHS[name] }));
