// An alarm's page. The top answers two questions on a phone's first screen: is it real, and where?

import { headline, severityPill, sitesOf, statePills } from "../alarm-parts.js";
import { get } from "../api.js";
import { h, show } from "../dom.js";
import { dateTime } from "../format.js";
import { icon } from "../icons.js";
import { describeSite, legend, levelsOf } from "../map/legend.js";
import { SiteMap } from "../map/sitemap.js";
import { link, select } from "../route.js";
import { station, unitOf } from "../station.js";
import { actions, history, noteForm } from "./alarm-actions.js";
import { agreement, movement, nextPlaces, priority } from "./alarm-context.js";
import { facts } from "./alarm-facts.js";
import { SiteReadings } from "./alarm-readings.js";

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
    const notes = h("section.card", {}, h("header", {}, h("h2", {}, "Notes and history")), noteForm(id), this.log);
    this.element = h(
      "div.page",
      {},
      this.top,
      h("div.columns", {}, h("div.stack", {}, map, this.readings.element), h("div.stack", {}, this.context, notes)),
    );
  }

  async draw({ site }) {
    const alarm = await get(`alarms/${this.id}`);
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
      h("p.reason", {}, alarm.summary),
      h("div.facts", {}, facts(alarm)),
      h("div.actions.write", {}, actions(alarm)),
    );
  }

  /** An open alarm is shown as it stands, and a cleared one as it was at its strongest. */
  async drawMap(alarm, selected) {
    const { cleared, peak, severity, track, places } = alarm;
    const snapshot = await get("map", { channel: alarm.channels[0], at: cleared && peak.time });
    if (!this.element.isConnected || snapshot.value.length !== station.network.sites.length) return;
    const levels = levelsOf((this.snapshot = snapshot));
    const evidence = cleared ? peak.evidence : alarm.evidence;
    const path = track?.type === "stationary" ? [] : (track?.path ?? []).map(({ centre }) => centre).filter(Boolean);
    this.map.draw({
      levels,
      selected,
      hotspots: [{ severity, membership: Object.fromEntries(evidence.map(({ site, membership }) => [site, membership])) }],
      focus: sitesOf({ ...alarm, evidence }),
      track: path,
      pins: places.map(({ position, reason }, index) => ({ position, label: index + 1, title: reason })),
    });
    const view = { channel: snapshot.channel, ...alarm.period, at: alarm.opened };
    show(this.mapHead, h("h2", {}, cleared ? `At its strongest, ${dateTime(peak.time)}` : "Where"), h("a", { href: link("", view) }, "Play it back"));
    const entry = (look, text) => h("span", {}, h("i.swatch", { class: look }), text);
    show(this.mapKey, legend(levels, path.length > 1 && entry("line", "Its path"), places.length > 0 && entry("sample", "Sample next")));
  }

  remove() {
    this.map.remove();
    this.readings.remove();
  }
}
