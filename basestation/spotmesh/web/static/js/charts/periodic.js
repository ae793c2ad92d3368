// What repeats: the mean by hour and weekday, and by month. Picking a cell shows its latest occurrence.

import { h } from "../dom.js";
import { DAY, HOUR, iso, ms, number } from "../format.js";
import { select } from "../route.js";

const MONDAY = Date.UTC(2024, 0, 1);
const named = (time, options) =>
  new Date(time).toLocaleDateString(undefined, { ...options, timeZone: "UTC" });
const WEEKDAYS = Array.from({ length: 7 }, (_, day) => named(MONDAY + day * DAY, { weekday: "short" }));
const MONTHS = Array.from({ length: 12 }, (_, month) => named(Date.UTC(2024, month), { month: "short" }));
const MOVES = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

export function periodicView({ hours, months }, unit, range) {
  const means = hours
    .flat()
    .filter(Boolean)
    .map((cell) => cell.mean);
  const [least, most] = [Math.min(...means), Math.max(...means)];
  const scale = most > least && [number(least), h("i.ramp"), number(most, unit)];
  return [
    h("header", {}, h("h2", {}, "By hour and month"), h("div.key", {}, h("span", {}, scale))),
    week(hours, unit, (mean) => (most > least ? (mean - least) / (most - least) : 1)),
    year(months, unit, range),
  ];
}

function week(hours, unit, heat) {
  const first = hours.flat().find(Boolean);
  const cell = (entry, day, hour) => {
    const title = `${WEEKDAYS[day]} ${String(hour).padStart(2, 0)}:00: ${entry ? number(entry.mean, unit) : "no readings"}`;
    const start = entry && new Date(entry.latest).setMinutes(0, 0, 0);
    const onclick = entry && (() => pick(start - 3 * HOUR, start + 4 * HOUR, entry.latest));
    const style = entry && { "--heat": `${Math.round(12 + 88 * heat(entry.mean))}%` };
    return h("button", {
      title,
      "aria-label": title,
      "aria-disabled": !entry,
      tabindex: entry && entry === first ? 0 : -1,
      style,
      onclick,
    });
  };
  return h(
    "div.week",
    { role: "group", "aria-label": "Mean by hour and weekday", onkeydown: (event) => step(event, 24) },
    hours.map((row, day) => [h("span", {}, WEEKDAYS[day]), row.map((entry, hour) => cell(entry, day, hour))]),
    h("span"),
    [0, 6, 12, 18].map((hour) => h("span.hour", {}, `${String(hour).padStart(2, 0)}:00`)),
  );
}

function year(months, unit, [from, to]) {
  const means = months.filter(Boolean).map((cell) => cell.mean);
  const [floor, most] = [Math.min(0, ...means), Math.max(0, ...means)];
  const bar = (entry, month) => {
    const title = `${MONTHS[month]}: ${entry ? number(entry.mean, unit) : "no readings"}`;
    const [start, end] = [month, month + 1].map(
      (index) => entry && +new Date(new Date(entry.latest).getFullYear(), index),
    );
    const style = { height: `${entry ? 6 + (94 * (entry.mean - floor)) / (most - floor || 1) : 0}%` };
    const chosen = entry && start < ms(to) && end > ms(from);
    const options = {
      title,
      "aria-label": title,
      disabled: !entry,
      class: chosen && "chosen",
      onclick: () => pick(start, end),
    };
    return h("button", options, h("span.bar", {}, h("i", { style })), MONTHS[month]);
  };
  return h("div.year", { role: "group", "aria-label": "Mean by month" }, months.map(bar));
}

const pick = (from, to, at) => select({ from: iso(from), to: iso(to), last: null, at });

function step(event, width) {
  if (!(event.key in MOVES)) return;
  event.preventDefault();
  const cells = [...event.currentTarget.querySelectorAll("button")];
  const [down, across] = MOVES[event.key];
  cells[cells.indexOf(event.target) + down * width + across]?.focus();
}
