// An answer from /api/timeline as a chart: a site against its normal band and limits, or the whole network.

import { ms, number } from "../format.js";
import { keyEntry } from "../widgets.js";

/** Beside the median, the extreme on each side that the channel is watched on: [key, name, colour]. */
function networkLines({ direction }) {
  const highest = direction !== "fall" && ["highest", "Highest site", "above-2"];
  const lowest = (direction === "fall" || direction === "both") && ["lowest", "Lowest site", "text-3"];
  return [highest, lowest, ["median", "Median", "accent"]].filter(Boolean);
}

/** `more` goes beside the note that the period is empty. */
export function readingsChart(timeline, channel, { label, alarm, more }) {
  const { name, unit, limit, minimum } = channel;
  const { readings, normal, network, from, to } = timeline;
  const times = (readings ?? network).time.map(ms);
  const lines = readings
    ? [{ name: "Reading", tone: "accent", times, values: readings.value }]
    : networkLines(channel).map(([key, name, tone]) => ({ name, tone, times, values: network[key] }));
  const values = lines.flatMap((line) => line.values).filter((value) => value != null);
  // All of an alarm's charts follow its strongest site, so that they agree on whether to show a limit.
  const strongest = alarm?.channel === name ? alarm.evidence[0] : null;
  const scale = strongest?.value == null ? values : [strongest.value, strongest.normal ?? 0];
  const extent = `from ${number(Math.min(...values))} to ${number(Math.max(...values), unit)}`;
  return {
    label: `${label}: ${name} ${values.length ? extent : "has no readings"}`,
    range: [ms(from), ms(to)],
    unit: unit ?? "",
    lines,
    band: normal && { ...normal, times: normal.time.map(ms) },
    limits: [limit, minimum].filter((level) => level != null).filter(inReach(scale)),
    shade: alarm && { from: ms(alarm.opened), to: ms(alarm.cleared ?? to), severity: alarm.severity },
    note: !values.length && ["No readings in this period", more],
  };
}

/** A limit far from the readings would flatten them into a line. The key still states it. */
function inReach(values) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const room = 2.5 * (most - least || Math.abs(most));
  return (level) => level < most + room && level > least - room;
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
