// Round values and round local times for an axis. Each tick is { at, label }; a time may add a `date`.

import { DAY, HOUR, MINUTE } from "../format.js";

const MONTH = 30 * DAY;
const YEAR = 12 * MONTH;
const multiples = (unit, ...counts) => counts.map((count) => count * unit);
const STRIDES = [
  ...multiples(1000, 1, 5, 15, 30),
  ...multiples(MINUTE, 1, 2, 5, 10, 15, 30),
  ...multiples(HOUR, 1, 2, 3, 6, 12),
  ...multiples(DAY, 1, 2, 7, 14),
  ...multiples(MONTH, 1, 2, 3, 6),
  ...multiples(YEAR, 1, 2, 5, 10, 20, 50, 100),
];
const writer = (options) => new Intl.DateTimeFormat(undefined, { hourCycle: "h23", ...options }).format;
const SECONDS = writer({ timeStyle: "medium" });
const CLOCK = writer({ timeStyle: "short" });
const DATE = writer({ day: "numeric", month: "short" });
const MONTH_NAME = writer({ month: "short" });
const YEAR_NAME = writer({ year: "numeric" });

export function valueTicks(low, high, most) {
  const power = 10 ** Math.floor(Math.log10((high - low) / most));
  const stride = multiples(power, 1, 2, 5, 10).find((size) => size * most >= high - low) ?? 10 * power;
  const largest = Math.max(-low, high);
  const notation = largest < 1e-3 ? "scientific" : stride >= 1e4 ? "compact" : "standard";
  const { format } = new Intl.NumberFormat("en", { notation, maximumSignificantDigits: 7 });
  const first = Math.ceil(low / stride);
  return Array.from({ length: Math.floor(high / stride) - first + 1 }, (_, index) => {
    const at = (first + index) * stride;
    return { at, label: format(at) };
  });
}

export function timeTicks(from, to, most) {
  const stride = STRIDES.find((size) => size * most >= to - from) ?? (to - from) / most;
  const [label, date] = [
    [MINUTE, SECONDS, DATE],
    [DAY, CLOCK, DATE],
    [MONTH, DATE, YEAR_NAME],
    [YEAR, MONTH_NAME, YEAR_NAME],
    [Infinity, YEAR_NAME, () => ""],
  ]
    .find(([below]) => stride < below)
    .slice(1);
  const nth = counter(new Date(from), stride);
  // An hour that the clocks skip falls on the next one.
  const times = [...new Set(Array.from({ length: Math.ceil((to - from) / stride) + 3 }, (_, n) => +nth(n)))];
  return times
    .filter((at) => from <= at && at <= to)
    .map((at, index, all) => ({
      at,
      label: label(at),
      date: index && date(at) === date(all[index - 1]) ? "" : date(at),
    }));
}

/** The nth round time from the last one before `start`, by the local calendar, whose days differ in length. */
function counter(start, stride) {
  const [year, month, day] = [start.getFullYear(), start.getMonth(), start.getDate()];
  const round = (count, size, n) => (Math.floor(count / size) + n) * size;
  if (stride >= MONTH) return (n) => new Date(year, round(12 * year + month, stride / MONTH, n) - 12 * year);
  const clock = start - start.getTimezoneOffset() * MINUTE - Date.UTC(year, month, day);
  // Counted from a Monday, 5 January 1970, so that ticks stay put while the period slides.
  const past = Date.UTC(year, month, day) - 4 * DAY;
  return (n) => new Date(year, month, day, 0, 0, 0, round(past + clock, stride, n) - past);
}
