// How an alarm is named and summed up, wherever it appears.

import { post } from "./api.js";
import { act } from "./act.js";
import { h } from "./dom.js";
import { capital, count, dateTime } from "./format.js";
import { icon } from "./icons.js";
import { link } from "./route.js";
import { ago, siteName } from "./station.js";

export const KINDS = { hotspot: "Hotspot", regional: "Regional", spike: "Spike", rule: "Limit", fault: "Fault" };

export const alarmLink = ({ id }) => link(`alarms/${id}`);

/** Those involved now, strongest first, or those named when it opened. */
export const sitesOf = ({ evidence, sites }) => (evidence.length ? evidence.map(({ site }) => site) : sites);

export function headline(alarm) {
  const sites = sitesOf(alarm);
  const where = sites.length === 1 ? siteName(sites[0]) : count(sites.length, "site");
  const channel = alarm.channel ?? "several channels";
  const what = {
    hotspot: `Hotspot of ${channel}`,
    regional: `Regional change in ${channel}`,
    spike: `Spike in ${channel}`,
    rule: `Limit rule on ${channel}`,
    fault: alarm.cause.startsWith("station: ") ? `Trouble at the ${alarm.cause}` : `Sensor fault (${alarm.cause})`,
  };
  return sites.length ? `${what[alarm.kind]} at ${where}` : what[alarm.kind];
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
  return alarm.state === "open" && h("button.write", { class: look, onclick }, icon("check"), "Acknowledge");
}

export function alarmCard(alarm, ranked) {
  return h(
    "article.alarm",
    { key: alarm.id, class: alarm.cleared ? "cleared" : alarm.severity },
    h("div.row", {}, severityPill(alarm), statePills(alarm), h("time.muted.end", { title: dateTime(alarm.opened) }, ago(alarm.opened))),
    h("h3", {}, h("a.cover", { href: alarmLink(alarm) }, headline(alarm))),
    h("p.summary", {}, alarm.summary),
    ranked && alarm.priority && h("p.why", {}, h("b", {}, `#${alarm.priority.rank}`), alarm.priority.reason),
    acknowledgeButton(alarm),
  );
}

export function empty(symbol, title, ...advice) {
  return h("div.empty", {}, icon(symbol), h("h3", {}, title), h("p.muted", {}, advice));
}
