// The first page: open alarms beside three linked views, a map, a timeline and what repeats.

import { alarmCard, empty } from "../alarm-parts.js";
import { get } from "../api.js";
import { periodicView } from "../charts/periodic.js";
import { Timeline } from "../charts/timeline.js";
import { h, show } from "../dom.js";
import { count, dateTime, percent, zone } from "../format.js";
import { describeSite, legend, levelsOf } from "../map/legend.js";
import { SiteMap } from "../map/sitemap.js";
import { oneAtATime, Recent } from "../pace.js";
import { current, link, remember, select } from "../route.js";
import { ago, station } from "../station.js";
import { Filters, resolve } from "./filters.js";

const MOST_CARDS = 30;

export class OverviewPage {
  filters = new Filters();
  timeline = new Timeline((at) => this.seek(at));
  map = new SiteMap({
    describe: (row) => describeSite(this.snapshot, row, this.chosen.channel?.unit),
    picked: (site) => select({ site }),
    moved: (map) => remember({ map }),
    view: current().view.map,
  });
  mapHead = h("header");
  mapNote = h("div.map-note");
  mapKey = h("div.key");
  alarms = h("section.card.open-alarms", { "aria-label": "Alarms" });
  periodic = h("section.card.periodic");
  element = h(
    "div.overview",
    {},
    h("h1.unseen", {}, "Overview"),
    this.alarms,
    this.filters.element,
    h("section.card.map-card", {}, this.mapHead, this.map.element, this.mapNote, h("footer", {}, this.mapKey)),
    this.timeline.element,
    this.periodic,
  );
  recent = { timeline: new Recent(10), periodic: new Recent(100) };

  async draw(view) {
    this.chosen = resolve(view);
    this.filters.draw(this.chosen);
    this.element.classList.toggle("no-readings", !this.chosen.channel);
    this.drawAlarms();
    await this.drawMap();
    // The charts are slower, and must not hold back the next news of an alarm.
    if (this.chosen.channel) this.drawCharts();
  }

  seek(at) {
    remember({ at });
    this.chosen = { ...this.chosen, at };
    return this.drawMap();
  }

  drawMap = oneAtATime(async () => {
    const { channel, site, at, last, from, to } = this.chosen;
    this.timeline.point(at);
    const snapshot = await get("map", { channel: channel?.name, ...(at ? { at } : last ? {} : { from, to }) });
    if (!this.element.isConnected || snapshot.value.length !== station.network.sites.length) return;
    const levels = levelsOf((this.snapshot = snapshot));
    this.map.draw({ levels, hotspots: snapshot.hotspots, selected: site });
    if (site !== this.revealed) this.map.reveal((this.revealed = site));
    const outline = snapshot.hotspots.length > 0 && h("span", {}, h("i.swatch.outline"), "In alarm; darker is surer");
    show(this.mapKey, legend(levels, outline));
    show(this.mapHead, h("h2", {}, "Sites"), caption(this.chosen, snapshot));
    show(this.mapNote, missingPositions());
  });

  drawCharts = oneAtATime(async () => {
    const { channel, site, last, from, to } = this.chosen;
    const subject = { channel: channel.name, site };
    const question = [subject, last ?? [from, to]];
    const [timeline, alarms] = await this.recent.timeline.get(question, () =>
      Promise.all([get("timeline", { ...subject, from, to }), get("alarms", { ...subject, from, to })]),
    );
    this.past = alarms;
    this.drawAlarms();
    const drawn = this.timeline.draw(timeline, alarms.filter(({ kind }) => site || kind !== "fault"), channel, site);
    const range = last && !current().view.last ? {} : { from, to };
    const periodic = await this.recent.periodic.get([question, !range.to], () => get("periodic", { ...subject, ...range, zone }));
    show(this.periodic, periodicView(periodic, channel.unit, [from, to]));
    await drawn;
  });

  /** Open alarms are never filtered out: a choice of site or period must not hide one. */
  drawAlarms() {
    const { open } = station;
    const earlier = (this.past ?? []).filter(({ cleared }) => cleared);
    const cards = (alarms, ranked) => [
      alarms.slice(0, MOST_CARDS).map((alarm) => alarmCard(alarm, ranked)),
      alarms.length > MOST_CARDS && h("a.more", { href: link("alarms") }, `${alarms.length - MOST_CARDS} more`),
    ];
    show(
      this.alarms,
      h("header", {}, h("h2", {}, open.length ? count(open.length, "open alarm") : "Alarms"), open.length > 1 && h("span.muted", {}, "Most urgent first")),
      h(
        "div.scroll",
        {},
        open.length ? cards(open, open.length > 1) : allQuiet(),
        earlier.length > 0 && h("div.earlier", {}, h("h2.divider", {}, "Cleared in this view"), cards(earlier)),
      ),
    );
  }

  remove() {
    this.map.remove();
    this.timeline.remove();
  }
}

function caption({ at, last }, { time }) {
  if (at) {
    const back = h("button.small", { onclick: () => select({ at: null }) }, last ? "Back to latest" : "Show the peaks");
    return h("div.row", {}, h("span.pill.solid.accent", {}, `History: ${dateTime(at)}`), back);
  }
  if (!last) return h("span.pill.solid.accent", {}, "History: each site's peak in this period");
  return time && h("span.muted", {}, dateTime(time));
}

function allQuiet() {
  const { stale, heard, sites, reporting, learning, replay, problems } = station.status;
  const code = (text) => h("code", {}, text);
  if (!heard) {
    const ways = ["Flash a node with ", code("spotmesh flash"), ", or send readings to ", code("POST /api/readings"), "."];
    return empty("fleet", "Waiting for the first reading", ways);
  }
  if (replay) return empty("info", "None open at the end", "Drag across the timeline, or press play, to look back.");
  if (stale) return empty("warning", "Not known", `Nothing can raise an alarm without readings. The last came ${ago(heard)}.`);
  const watching = `${reporting.toLocaleString("en")} of ${count(sites, "site")} reporting.`;
  const learnt = learning < 1 && [" ", h("a", { href: link("detector") }, `Still learning: ${percent(learning)}`)];
  const sound = reporting >= sites / 2 && !problems.some(({ severity }) => severity === "critical");
  return h("div", { class: sound && "all-quiet" }, empty(sound ? "calm" : "warning", "No open alarms", watching, learnt));
}

function missingPositions() {
  const { sites, x } = station.network;
  const unplaced = x.filter((value) => value == null).length;
  if (!sites.length) return "No sites yet. New ones wait on the Fleet page to be adopted.";
  return unplaced > 0 && `${count(unplaced, "site")} with no position. Give lat,lon or x,y in the sites file.`;
}
