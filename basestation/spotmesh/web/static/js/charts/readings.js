// An answer from /api/timeline as a chart: a site against its normal band and limits, or the whole network.

import { ms, number } from "../format.js";
import { colour } from "../theme.js";
import { keyEntry } from "../widgets.js";
import { local, plain } from "./plot.js";

/** Beside the median, the extreme on each side that the channel is watched on: [key, name, colour]. */
function networkLines({ direction }) {
  const highest = direction !== "fall" && ["highest", "Highest site", "above-2"];
  const lowest = (direction === "fall" || direction === "both") && ["lowest", "Lowest site", "text-3"];
  return [highest, lowest, ["median", "Median", "accent"]].filter(Boolean);
}

export function readingsChart(timeline, channel, { label, alarm }) {
  const { name, unit, limit, minimum } = channel;
  const { readings, normal, network } = timeline;
  const lines = readings
    ? [line(readings.time, readings.value, "accent", "Reading", unit)]
    : networkLines(channel).map(([key, title, tone]) => line(network.time, network[key], tone, title, unit));
  const traces = readings ? [band(normal), ...lines] : lines;
  const values = lines.flatMap(({ y }) => y).filter((value) => value != null);
  // All of an alarm's charts follow its strongest site, so that they agree on whether to show a limit.
  const strongest = alarm?.channel === name ? alarm.evidence[0] : null;
  const scale = strongest?.value == null ? values : [strongest.value, strongest.normal ?? 0];
  const limits = [
    ["Limit", limit],
    ["Minimum", minimum],
  ].filter(([, level]) => level != null);
  return {
    label: `${label}: ${name} from ${number(Math.min(...values))} to ${number(Math.max(...values), unit)}`,
    range: [timeline.from, timeline.to],
    traces,
    shapes: [...(alarm ? [shade(alarm, timeline)] : []), ...limits.filter(inReach(scale)).map(rule)],
    annotations: values.length
      ? []
      : [{ text: "No readings in this period", showarrow: false, xref: "paper", yref: "paper" }],
  };
}

/** A limit far from the readings would flatten them into a line. The key still states it. */
function inReach(values) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const room = 2.5 * (most - least || Math.abs(most));
  return ([, level]) => level < most + room && level > least - room;
}

function line(times, y, tone, name, unit) {
  const hovertemplate = `${name} %{y:.4~g} ${plain(unit).replaceAll("%", "&#37;")}<extra></extra>`;
  const mode = times.length < 15 ? "lines+markers" : "lines";
  return {
    name,
    x: times.map(local),
    y,
    mode,
    line: { color: colour(tone), width: 1.6 },
    marker: { size: 4 },
    hovertemplate,
  };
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

export function readingsKey(channel, ofOneSite) {
  const { unit, limit, minimum } = channel;
  return [
    ofOneSite
      ? [keyEntry("line", "accent", "Reading"), keyEntry("area", "band", "Normal band")]
      : networkLines(channel).map(([, title, tone]) => keyEntry("line", tone, title)),
    limit != null && keyEntry("dashed", "critical", `Limit ${number(limit, unit)}`),
    minimum != null && keyEntry("dashed", "critical", `Minimum ${number(minimum, unit)}`),
  ];
}
