// A time chart as SVG, from its description and its size. The style sheet colours it.

import { svg } from "../dom.js";
import { timeTicks, valueTicks } from "./ticks.js";

/** Pixels beside the plot. charts.css lines the alarm lanes and the slider up with them. */
export const MARGIN = { left: 48, right: 12, top: 6, bottom: 36 };
const TICK_WIDTH = 72;
const FEW_POINTS = 15;

/** `x` and `y` give the pixel of a time and of a value, and `time` the time at a pixel. */
export function scales({ range: [from, to], lines, band, limits }, width, height) {
  const [left, right] = [MARGIN.left, width - MARGIN.right];
  const [top, bottom] = [MARGIN.top, height - MARGIN.bottom];
  const levels = [...lines.map(({ values }) => values), band?.low, band?.high, limits].flat();
  const known = levels.filter((level) => level != null);
  const [least, most] = known.length ? [Math.min(...known), Math.max(...known)] : [0, 1];
  const room = 0.06 * (most - least || Math.abs(most) || 1);
  const [low, high] = [least - room, most + room];
  const within = (share) => Math.min(Math.max(share, 0), 1);
  return {
    box: { x: left, y: top, width: right - left, height: bottom - top },
    span: known.length ? [low, high] : null,
    x: (time) => +(left + within((time - from) / (to - from || 1)) * (right - left)).toFixed(1),
    y: (value) => +(bottom - ((value - low) / (high - low)) * (bottom - top)).toFixed(1),
    time: (pixel) => Math.round(from + within((pixel - left) / (right - left)) * (to - from)),
  };
}

export function figure(chart, scale) {
  const { lines, band, limits, shade } = chart;
  const { box, x, y } = scale;
  return [
    axes(chart.range, scale),
    shade && stretch(`shade ${shade.severity}`, box, x(shade.from), x(shade.to)),
    band?.times.length > 0 && area(band, scale),
    limits.map((level) => svg("path", { class: "limit", d: `M${box.x} ${y(level)}h${box.width}` })),
    lines.map((series) => line(series, scale)),
  ];
}

/** The plot's whole height, between two pixels in either order. */
export const stretch = (look, box, one, other) =>
  svg("rect", { ...box, class: look, x: Math.min(one, other), width: Math.abs(other - one) });

function axes(range, { box, span, x, y }) {
  const bottom = box.y + box.height;
  const text = (look, x, y, words) => svg("text", { class: look, x, y }, words);
  const values = (span ? valueTicks(...span, 5) : []).map(({ at, label }) => [
    svg("path", { class: "grid", d: `M${box.x} ${y(at)}h${box.width}` }),
    text("level", box.x - 6, y(at) + 4, label),
  ]);
  const times = timeTicks(...range, box.width / TICK_WIDTH).map(({ at, label, date }) => {
    const middle = Math.min(x(at), box.x + box.width - 10);
    return [
      svg("path", { class: "grid", d: `M${x(at)} ${box.y}V${bottom}` }),
      text("when", middle, bottom + 15, label),
      date && text("when", middle, bottom + 29, date),
    ];
  });
  return [values, times, svg("path", { class: "base", d: `M${box.x} ${bottom}h${box.width}` })];
}

function area({ times, low, high }, { x, y }) {
  const edge = (values) => times.map((time, row) => `${x(time)},${y(values[row])}`);
  return svg("polygon", { class: "band", points: [...edge(high), ...edge(low).reverse()].join(" ") });
}

/** It breaks at each null. A step of no length leaves a dot, so that a lone reading shows. */
function line({ times, values, tone }, { x, y }) {
  const points = times.map((time, row) => values[row] != null && `${x(time)} ${y(values[row])}`);
  const dots = points.filter(
    (point, row) => point && (points.length < FEW_POINTS || !(points[row - 1] || points[row + 1])),
  );
  const joined = points.map((point, row) => (point ? `${points[row - 1] ? "L" : "M"}${point}` : ""));
  const style = { stroke: `var(--${tone})` };
  return [
    svg("path", { class: "series", style, d: joined.join("") }),
    svg("path", { class: "series dots", style, d: dots.map((point) => `M${point}h0`).join("") }),
  ];
}
