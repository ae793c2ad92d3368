// An answer from /api/timeline as a chart: a site against its normal band and limits, or the whole network.

import { h } from "../dom.js";
import { ms, number } from "../format.js";
import { colour } from "../theme.js";
import { local, plain } from "./plot.js";

export function readingsChart(timeline, { name, unit, limit, minimum }, { label, spans = [] }) {
  const hover = (title) => `${title} %{y:.4~g} ${plain(unit).replaceAll("%", "&#37;")}<extra></extra>`;
  const { readings, normal, network } = timeline;
  const traces = readings
    ? [band(normal), line(readings.time, readings.value, "accent", hover("Reading"))]
    : [line(network.time, network.highest, "above-2", hover("Highest")), line(network.time, network.median, "accent", hover("Median"))];
  const values = (readings?.value ?? [...network.highest, ...network.median]).filter((value) => value != null);
  const limits = [["Limit", limit], ["Minimum", minimum]].filter(([, level]) => level != null);
  return {
    label: `${label}: ${name} from ${number(Math.min(...values))} to ${number(Math.max(...values), unit)}`,
    range: [timeline.from, timeline.to],
    traces,
    shapes: [...spans.map((span) => shade(span, timeline)), ...limits.filter(inReach(values)).map(rule)],
    annotations: values.length ? [] : [{ text: "No readings in this period", showarrow: false, xref: "paper", yref: "paper" }],
  };
}

/** A limit far from the readings would flatten them into a line. The key still states it. */
function inReach(values) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const room = 3 * (most - least || Math.abs(most));
  return ([, level]) => level < most + room && level > least - room;
}

function line(times, y, tone, hovertemplate) {
  const mode = times.length < 40 ? "lines+markers" : "lines";
  return { x: times.map(local), y, mode, line: { color: colour(tone), width: 1.6 }, marker: { size: 4 }, hovertemplate };
}

function band({ time, low, high }) {
  const x = time.map(local);
  return {
    x: [...x, ...x.toReversed()],
    y: [...high, ...low.toReversed()],
    mode: "none",
    fill: "toself",
    fillcolor: colour("band"),
    hoverinfo: "skip",
  };
}

function rule([, level]) {
  const line = { color: colour("critical"), width: 1.3, dash: "5px,4px" };
  return { type: "line", xref: "paper", x0: 0, x1: 1, y0: level, y1: level, line };
}

function shade({ opened, cleared, severity }, { from, to }) {
  const [x0, x1] = [Math.max(ms(opened), ms(from)), Math.min(ms(cleared ?? to), ms(to))].map(local);
  const look = { fillcolor: colour(severity), opacity: 0.1, line: { width: 0 }, layer: "below" };
  return { type: "rect", yref: "paper", x0, x1, y0: 0, y1: 1, ...look };
}

export function readingsKey({ unit, limit, minimum }, ofOneSite) {
  const entry = (look, tone, text) => h("span", {}, h("i.swatch", { class: look, style: { color: `var(--${tone})` } }), text);
  return [
    ofOneSite
      ? [entry("line", "accent", unit ? `Reading (${unit})` : "Reading"), entry("area", "band", "Normal band")]
      : [entry("line", "above-2", "Highest site"), entry("line", "accent", unit ? `Median (${unit})` : "Median")],
    limit != null && entry("dashed", "critical", `Limit ${number(limit, unit)}`),
    minimum != null && entry("dashed", "critical", `Minimum ${number(minimum, unit)}`),
  ];
}
