// The frame round every page: navigation, the clock, and warnings that the view cannot be trusted.

import { byId, h, show } from "./dom.js";
import { clock, count, dateTime, duration } from "./format.js";
import { icon } from "./icons.js";
import { current, link } from "./route.js";
import { ago, outOfDate, station } from "./station.js";

const TABS = [
  ["", "Overview", "map"],
  ["alarms", "Alarms", "bell"],
  ["fleet", "Fleet", "fleet"],
  ["detector", "Detector", "detector"],
];

export function drawShell() {
  const { status, lost, open } = station;
  const unanswered = open.filter(({ state, severity }) => state === "open" && severity !== "info");
  const waking = status?.replay ? 0 : unanswered.length;
  const name = status?.title || "spotmesh";
  document.title = `${lost ? "NO CONTACT · " : waking ? `(${waking}) ` : ""}${name}`;
  document.body.classList.toggle("old", outOfDate());
  document.body.classList.toggle("replay", status?.replay ?? false);
  byId("sign-out").hidden = !station.signedIn;
  show(byId("title"), name);
  show(
    byId("nav"),
    TABS.map((tab) => tabLink(tab, { alarms: waking, fleet: status?.waiting })),
  );
  show(byId("clock"), state());
  show(byId("warnings"), warnings());
}

function tabLink([page, label, symbol], badges) {
  const here = current().page === page ? "page" : null;
  const badge = badges[page] > 0 && h("span.badge", { class: page }, badges[page]);
  return h("a", { href: link(page), "aria-current": here }, icon(symbol), label, badge);
}

function state() {
  const { status, lost, now } = station;
  if (lost) return h("span.pill.solid.critical", {}, "No contact");
  if (!status || outOfDate()) return h("span.pill", {}, "Connecting");
  if (status.replay) return h("span.pill.accent", {}, "Replay");
  const pill = status.stale
    ? h("span.pill.solid.warning", {}, "No data")
    : h("span.pill.calm.live", {}, "Live");
  return [pill, h("time", { title: dateTime(now) }, clock(now))];
}

function warnings() {
  const { status, lost, heard } = station;
  if (lost) {
    const since = h("span", { "aria-hidden": true }, ` (${duration(Date.now() - heard)} ago)`);
    const advice = [
      `What you see is from ${clock(heard)}`,
      since,
      ". New alarms will not appear. Trying again…",
    ];
    return warning("lost", "critical", "No contact with the station.", advice);
  }
  if (!status) return [];
  const unheard = `None of ${count(status.sites, "site")} has reported since ${dateTime(status.heard ?? 0)}`;
  return [
    status.stale &&
      warning("warning", "warning", "No fresh readings.", [
        unheard,
        h("span", { "aria-hidden": true }, ` (${ago(status.heard)})`),
        ".",
      ]),
    status.problems.map(({ severity, message, advice }) => warning(severity, severity, message, advice)),
  ];
}

const warning = (look, symbol, title, text) =>
  h("div", { class: look }, icon(symbol), h("p", {}, h("strong", {}, title), " ", text));
