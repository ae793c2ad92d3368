// Numbers, times and places as people read them. Times are milliseconds or ISO text, shown in local time.

export const MINUTE = 60e3;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
export const NONE = "–";

const dates = (options) => new Intl.DateTimeFormat(undefined, options);
const CLOCK = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const DATE = { day: "numeric", month: "short", year: "numeric" };
const withZone = dates({ ...DATE, ...CLOCK, timeZoneName: "short" });
const clockWithZone = dates({ ...CLOCK, second: "2-digit", timeZoneName: "short" });
const significant = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

export const zone = withZone.resolvedOptions().timeZone;
export const ms = (time) => +new Date(time);
export const iso = (time) => new Date(time).toISOString().replace(".000", "");
export const dateTime = (time) => withZone.format(new Date(time));
export const period = (from, to) => withZone.formatRange(new Date(from), new Date(to));
export const clock = (time) => clockWithZone.format(new Date(time));

/** The station writes its sentences in UTC. */
export function localTimes(sentence) {
  return sentence.replace(/(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d(?::\d\d)?)(?: UTC|Z)/g, (text, day, time) => {
    const moment = ms(`${day}T${time}Z`);
    return Number.isFinite(moment) ? dateTime(moment) : text;
  });
}

export function number(value, unit = "") {
  if (value == null) return NONE;
  return `${(Math.abs(value) < 1000 ? significant : whole).format(value)}\u00a0${unit}`.trim();
}

/** Both ends to the precision of the larger, so that an end near zero shows no noise. */
export function between(low, high, unit) {
  const size = 10 ** (Math.floor(Math.log10(Math.max(-low, high) || 1)) - 2);
  const rounded = (value) => Math.round(value / size) * size + 0;
  return `${number(size < 1 ? rounded(low) : low)} to ${number(high, unit)}`;
}

export const count = (amount, noun) => `${whole.format(amount)} ${noun}${amount === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * share)}%`;
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function duration(span) {
  const units = [
    [365.25 * DAY, "year"],
    [DAY, "day"],
    [HOUR, "hour"],
    [MINUTE, "minute"],
  ];
  const [size, unit] = units.find(([size]) => span >= 1.5 * size || span === size) ?? [1000, "second"];
  return count(Math.round(Math.max(span, 0) / size), unit);
}

export function place([x, y], geographic) {
  return geographic ? `${y.toFixed(5)}, ${x.toFixed(5)}` : `x ${+x.toFixed(1)}, y ${+y.toFixed(1)}`;
}

export function compass(degrees) {
  const points = "north north-east east south-east south south-west west north-west".split(" ");
  return points[Math.round(degrees / 45) % 8];
}
