// The panel beside the overview's map: open alarms, the most unusual sites, and alarms that have cleared.

import { alarmCard, alarmLink, empty, headline } from "../alarm-parts.js";
import { h } from "../dom.js";
import { between, count, number, percent } from "../format.js";
import { icon } from "../icons.js";
import { LEVELS, levelOf } from "../map/levels.js";
import { link, select } from "../route.js";
import { ago, siteName, station, unitOf } from "../station.js";
import { swatch } from "../widgets.js";

const MOST_CARDS = 30;
const MOST_UNUSUAL = 5;

/** Open alarms are never filtered out: a choice of site or period must not hide one. */
export function panel(snapshot, inView = []) {
  const { open } = station;
  const earlier = inView.filter(({ cleared }) => cleared);
  // Sensor faults wake nobody, so they must not crowd out what does.
  const [urgent, faults] = [open.filter((alarm) => !isRoutine(alarm)), open.filter(isRoutine)];
  const title = urgent.length ? count(urgent.length, "open alarm") : "Alarms";
  return [
    h("header", {}, h("h2", {}, title), urgent.length > 1 && h("span.muted", {}, "Most urgent first")),
    h(
      "div.scroll",
      {},
      h("div.cards", {}, urgent.length ? cards(urgent) : allQuiet(), faults.length > 0 && faultsLink(faults)),
      h("div.unusual", {}, snapshot && mostUnusual(snapshot)),
      earlier.length > 0 &&
        h("div.cards.earlier", {}, h("h2.divider", {}, "Cleared in this view"), cards(earlier)),
    ),
  ];
}

function cards(alarms) {
  const more = alarms.length > MOST_CARDS && h("a.more", { href: link("alarms") }, "See them all");
  return [alarms.slice(0, MOST_CARDS).map(alarmCard), more];
}

const isRoutine = ({ severity, kind }) => severity === "info" || (kind === "fault" && station.status.replay);

function faultsLink(faults) {
  const [href, text] =
    faults.length > 1
      ? [link("alarms", { state: "open", kind: "fault" }), count(faults.length, "sensor fault")]
      : [alarmLink(faults[0]), headline(faults[0])];
  return h("a.faults", { href }, icon("info"), text);
}

function mostUnusual({ channel, value, score, low, high }) {
  const scored = [...score.keys()].filter((row) => score[row] != null && low[row] != null);
  const entry = (row) => {
    const [site, level] = [station.network.sites[row], LEVELS[levelOf(value[row], score[row])]];
    return h(
      "button",
      { key: site, title: level.label, onclick: () => select({ site }) },
      swatch(level.shape, level.colour),
      h("span", {}, siteName(site)),
      number(value[row], unitOf(channel)),
      h("span.muted", { title: "Its normal band" }, between(low[row], high[row])),
    );
  };
  const rows = scored.sort((a, b) => Math.abs(score[b]) - Math.abs(score[a])).slice(0, MOST_UNUSUAL);
  return (
    rows.length > 0 && [h("h2.divider", {}, "Furthest from normal", h("span", {}, "Normal")), rows.map(entry)]
  );
}

/** Having no alarm is good news only while the station can hear its sites. */
function allQuiet() {
  const { stale, heard, sites, reporting, learning, replay, problems } = station.status;
  if (!heard) return nothingYet();
  if (replay) return h("p.muted", {}, "None was open at the end. Press play to look back.");
  if (stale) return empty("warning", "Not known", `Alarms need readings, and the last came ${ago(heard)}.`);
  const watching = `${reporting.toLocaleString("en")} of ${count(sites, "site")} reporting. `;
  const learnt = learning < 1 && h("a", { href: link("detector") }, `Still learning: ${percent(learning)}`);
  const sound = reporting >= sites / 2 && !problems.some(({ severity }) => severity === "critical");
  const message = empty(sound ? "calm" : "warning", "No open alarms", watching, learnt);
  return h("div", { class: sound && "all-quiet" }, message);
}

function nothingYet() {
  const { waiting } = station.status;
  if (waiting) {
    const adopt = h("a", { href: link("fleet") }, "Adopt on the Fleet page");
    return empty("fleet", "No site is watched yet", `${count(waiting, "new site")} sent readings. `, adopt);
  }
  const [flash, push] = ["spotmesh flash", "POST /api/readings"].map((text) => h("code", {}, text));
  return empty("fleet", "Waiting for the first reading", "Set up a node with ", flash, ", or use ", push);
}
