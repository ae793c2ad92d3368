// The first page: open alarms beside three linked views, a map, a timeline and what repeats.

import { EVENTS } from "../alarm-parts.js";
import { get } from "../api.js";
import { periodicView } from "../charts/periodic.js";
import { Timeline } from "../charts/timeline.js";
import { h, show } from "../dom.js";
import { count, dateTime, zone } from "../format.js";
import { describeSite, legend, levelsOf } from "../map/legend.js";
import { SiteMap } from "../map/sitemap.js";
import { oneAtATime, Recent } from "../pace.js";
import { current, remember, select } from "../route.js";
import { station } from "../station.js";
import { keyEntry } from "../widgets.js";
import { Filters, resolve } from "./filters.js";
import { panel } from "./overview-panel.js";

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
    h(
      "section.card.map-card",
      {},
      this.mapHead,
      this.map.element,
      this.mapNote,
      h("footer", {}, this.mapKey),
    ),
    this.timeline.element,
    this.periodic,
  );
  recent = { timeline: new Recent(5), periodic: new Recent(50) };

  async draw(view) {
    this.chosen = resolve(view);
    this.filters.draw(this.chosen);
    this.element.classList.toggle("no-readings", !this.chosen.channel);
    this.drawPanel();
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
    const snapshot = await get("map", {
      channel: channel?.name,
      ...(at ? { at } : last ? {} : { from, to }),
    });
    if (!this.element.isConnected || snapshot.value.length !== station.network.sites.length) return;
    const levels = levelsOf((this.snapshot = snapshot));
    const outline = snapshot.hotspots
      .slice(0, 1)
      .map(({ severity }) => keyEntry("outline", severity, "Alarm, shaded by membership"));
    show(this.mapKey, legend(levels, outline));
    show(this.mapHead, h("h2", {}, "Sites"), caption(this.chosen, snapshot));
    show(this.mapNote, missingPositions());
    this.drawPanel();
    this.map.draw({ levels, hotspots: snapshot.hotspots, selected: site });
    if (site !== this.revealed) this.map.reveal((this.revealed = site));
  });

  drawCharts = oneAtATime(async () => {
    const { chosen } = this;
    const { channel, site, last, from, to } = chosen;
    const subject = { channel: channel.name, site };
    const question = [subject, last ?? [from, to]];
    const [timeline, alarms] = await this.recent.timeline.get(question, () =>
      Promise.all([
        get("timeline", { ...subject, from, to }),
        get("alarms", { ...subject, from, to, kind: site ? null : EVENTS }),
      ]),
    );
    this.past = alarms;
    this.drawPanel();
    this.timeline.draw(timeline, alarms, chosen);
    const range = last && !current().view.last ? {} : { from, to };
    const periodic = await this.recent.periodic.get([question, !range.to], () =>
      get("periodic", { ...subject, ...range, zone }),
    );
    show(this.periodic, periodicView(periodic, channel.unit, [from, to]));
  });

  drawPanel() {
    show(this.alarms, panel(this.snapshot, this.past));
  }

  remove() {
    this.map.remove();
    this.timeline.remove();
  }
}

function caption({ at, last }, { time }) {
  if (at) {
    const back = h(
      "button.small",
      { onclick: () => select({ at: null }) },
      last ? "Back to latest" : "Show the peaks",
    );
    return h("div.row", {}, h("span.pill.solid.accent", {}, `History: ${dateTime(at)}`), back);
  }
  if (!last) return h("span.pill.solid.accent", {}, "History: each site's peak in this period");
  return time && h("span.muted", {}, dateTime(time));
}

function missingPositions() {
  const { sites, x } = station.network;
  const unplaced = x.filter((value) => value == null).length;
  if (!sites.length) return "No sites yet. They appear as their readings arrive.";
  return (
    unplaced > 0 && `${count(unplaced, "site")} with no position. Give lat,lon or x,y in the sites file.`
  );
}
