// How an alarm is named and summed up, wherever it appears.

import { post } from "./api.js";
import { act } from "./act.js";
import { h } from "./dom.js";
import { capital, count, dateTime, localTimes } from "./format.js";
import { icon } from "./icons.js";
import { link } from "./route.js";
import { ago, siteName, station } from "./station.js";

export const KINDS = {
  hotspot: "Hotspot",
  regional: "Regional",
  spike: "Spike",
  rule: "Limit",
  fault: "Fault",
};

/** Every kind but faults, as the API takes them. */
export const EVENTS = "hotspot,regional,spike,rule";

export const alarmLink = ({ id }) => link(`alarms/${id}`);

/** The sites that more likely than not belong to it, strongest first, or else those named when it opened. */
export function sitesOf({ evidence, sites }) {
  const likely = evidence.filter(({ membership }) => membership >= 0.5).map(({ site }) => site);
  return likely.length ? likely : sites;
}

export const summary = (alarm) => h("p.summary", {}, localTimes(alarm.summary));

/** Its place among the open alarms, and the reason for it. Faults simply come last. */
export function whyRanked({ priority, kind }) {
  const worthSaying =
    priority && kind !== "fault" && station.open.filter((other) => other.kind !== "fault").length > 1;
  return worthSaying && h("p.why", {}, h("b", {}, `#${priority.rank}`), priority.reason);
}

export function headline(alarm) {
  // The last evidence of a hotspot that has faded says little about where it was.
  const sites = alarm.kind === "hotspot" && alarm.cleared && !alarm.peak ? alarm.sites : sitesOf(alarm);
  const channel = alarm.channel ?? "several channels";
  const what = {
    hotspot: `Hotspot of ${channel}`,
    regional: `Regional change in ${channel}`,
    spike: `Spike in ${channel}`,
    rule: `Limit rule on ${channel}`,
    fault: alarm.cause.startsWith("station: ")
      ? `Trouble at the ${alarm.cause}`
      : `Sensor fault (${alarm.cause})`,
  };
  if (!sites.length || alarm.kind === "regional") return what[alarm.kind];
  if (sites.length === 1) return `${what[alarm.kind]} at ${siteName(sites[0])}`;
  if (alarm.kind === "hotspot") return `${what.hotspot} around ${siteName(sites[0])}`;
  return `${what[alarm.kind]} at ${count(sites.length, "site")}`;
}

export const pill = (text, tone) => h("span.pill", { class: tone }, text);

export function severityPill({ severity, cleared }) {
  return h("span.pill", { class: cleared ? "" : `solid ${severity}` }, icon(severity), capital(severity));
}

export function statePills({ state, verdict, silenced, late }) {
  return [
    pill(capital(state), { open: "outline", acknowledged: "accent", cleared: "calm" }[state]),
    verdict && pill(`Marked ${verdict}`),
    silenced && pill("Silenced"),
    late && pill("Late data"),
  ];
}

export function acknowledgeButton(alarm, look) {
  const onclick = () => act(() => post(`alarms/${alarm.id}/acknowledge`), "Acknowledged");
  return (
    alarm.state === "open" &&
    h("button.write", { key: "acknowledge", class: look, onclick }, icon("check"), "Acknowledge")
  );
}

export function alarmCard(alarm) {
  const opened = (alarm.cleared || station.status.replay ? dateTime : ago)(alarm.opened);
  return h(
    "article.alarm",
    { key: alarm.id, class: alarm.cleared ? "cleared" : alarm.severity },
    h(
      "div.row",
      {},
      severityPill(alarm),
      statePills(alarm),
      h("time.muted.end", { title: dateTime(alarm.opened) }, opened),
    ),
    h("h3", {}, h("a.cover", { href: alarmLink(alarm) }, headline(alarm))),
    summary(alarm),
    whyRanked(alarm),
    acknowledgeButton(alarm),
  );
}

export function empty(symbol, title, ...advice) {
  return h("div.empty", {}, icon(symbol), h("h3", {}, title), h("p.muted", {}, advice));
}
