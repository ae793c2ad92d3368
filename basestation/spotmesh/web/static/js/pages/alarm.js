// An alarm's page. The top answers two questions on a phone's first screen: is it real, and where?

import { headline, severityPill, sitesOf, statePills } from "../alarm-parts.js";
import { get } from "../api.js";
import { h, show } from "../dom.js";
import { dateTime, localTimes } from "../format.js";
import { icon } from "../icons.js";
import { describeSite, legend, levelsOf } from "../map/legend.js";
import { SiteMap } from "../map/sitemap.js";
import { link, select } from "../route.js";
import { positionOf, station, unitOf } from "../station.js";
import { keyEntry } from "../widgets.js";
import { actions, history, noteForm } from "./alarm-actions.js";
import { agreement, movement, nextPlaces, priority } from "./alarm-context.js";
import { facts } from "./alarm-facts.js";
import { SiteReadings } from "./alarm-readings.js";

const PINS = { accent: "Sample next", info: "Likely source" };

export class AlarmPage {
  top = h("section.card.verdict");
  mapHead = h("header");
  mapKey = h("div.key");
  map = new SiteMap({
    describe: (row) => describeSite(this.snapshot, row, unitOf(this.snapshot.channel)),
    picked: (site) => select({ site }, { small: true }),
  });
  readings = new SiteReadings();
  context = h("div.contents");
  log = h("ol.log");

  constructor(id) {
    this.id = id;
    const map = h("section.card.map-card", {}, this.mapHead, this.map.element, h("footer", {}, this.mapKey));
    const notes = h(
      "section.card.write",
      {},
      h("header", {}, h("h2", {}, "Notes and history")),
      noteForm(id),
      this.log,
    );
    this.element = h(
      "div.page",
      {},
      this.top,
      h(
        "div.columns",
        {},
        h("div.stack", {}, map, this.readings.element),
        h("div.stack", {}, this.context, notes),
      ),
    );
  }

  async draw({ site }) {
    const latest = await get(`alarms/${this.id}`);
    // An open alarm is shown as it stands, and a cleared one as it was at its strongest.
    const alarm = latest.cleared ? { ...latest, ...latest.peak } : latest;
    this.drawTop(alarm);
    show(this.context, agreement(alarm), movement(alarm), nextPlaces(alarm), priority(alarm));
    show(this.log, history(alarm));
    await this.drawMap(alarm, site);
    this.readings.draw(alarm, site);
  }

  drawTop(alarm) {
    this.top.className = `card verdict ${alarm.cleared ? "cleared" : alarm.severity}`;
    const back = h("a.back", { href: link("alarms") }, icon("back"), "Alarms");
    show(
      this.top,
      h("div.row", {}, back, severityPill(alarm), statePills(alarm)),
      h("h1", {}, headline(alarm)),
      h("div.facts", {}, facts(alarm)),
      h("p.reason", {}, localTimes(alarm.summary)),
      h("div.actions.write", {}, actions(alarm)),
    );
  }

  async drawMap(alarm, selected) {
    const { channel, channels, opened, cleared, peak, period } = alarm;
    const snapshot = await get("map", { channel: channel ?? channels[0], at: cleared && peak.time });
    if (!this.element.isConnected || snapshot.value.length !== station.network.sites.length) return;
    const scene = { ...sceneOf(alarm), levels: levelsOf((this.snapshot = snapshot)), selected };
    const playback = h(
      "a",
      { href: link("", { channel: channels[0], ...period, at: opened }) },
      "Play it back",
    );
    show(this.mapHead, h("h2", {}, cleared ? `At its strongest, ${dateTime(peak.time)}` : "Where"), playback);
    const path = scene.track.length > 1 && keyEntry("line", "text", "Its path");
    const pins = [...new Set(scene.pins.map(({ tone }) => tone))].map((tone) =>
      keyEntry("sample", tone, PINS[tone]),
    );
    show(this.mapKey, legend(scene.levels, path, pins));
    this.map.draw(scene);
  }

  remove() {
    this.map.remove();
    this.readings.remove();
  }
}

function sceneOf(alarm) {
  const { severity, evidence, track, places } = alarm;
  const membership = Object.fromEntries(evidence.map(({ site, membership }) => [site, membership]));
  const moved = track && (track.heading != null || track.type !== "stationary");
  const pins = places.map(({ position, reason }, index) => ({
    position,
    label: index + 1,
    title: reason,
    tone: "accent",
  }));
  const source = track?.source && positionOf(track.source);
  return {
    hotspots: [{ severity, membership }],
    focus: sitesOf(alarm),
    track: moved ? smoothed(track.path.map(({ centre }) => centre).filter(Boolean)) : [],
    pins: source ? [...pins, { position: source, label: "S", title: PINS.info, tone: "info" }] : pins,
  };
}

/** A centre jumps whenever a site joins or leaves, and that is no movement. */
function smoothed(points) {
  return points.map((_, index) => {
    const near = points.slice(Math.max(index - 2, 0), index + 3);
    return [0, 1].map((axis) => near.reduce((sum, point) => sum + point[axis], 0) / near.length);
  });
}
