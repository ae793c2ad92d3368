// The fleet: which nodes need a visit, how the mesh routes, and which new sites wait to be let in.

import { empty, pill } from "../alarm-parts.js";
import { get } from "../api.js";
import { h, show } from "../dom.js";
import { capital, count, dateTime, NONE, number } from "../format.js";
import { LEVELS } from "../map/levels.js";
import { SiteMap } from "../map/sitemap.js";
import { Recent } from "../pace.js";
import { select } from "../route.js";
import { ago, siteName, station } from "../station.js";
import { card, fact, keyEntry, siteLink, table } from "../widgets.js";
import { thresholdsCell, waitingCard } from "./fleet-changes.js";

const PAGE = 10;
const [SILENT, WELL, GATEWAY, TROUBLED] = [0, 2, 8, 6];
const KEY = [
  [WELL, "Well"],
  [GATEWAY, "Gateway"],
  [TROUBLED, "Fault"],
  [SILENT, "Not heard"],
];
const FAULTS = { range: "Out of range", battery: "Low battery", clock: "Wrong clock" };

export class FleetPage {
  facts = h("div.facts");
  waiting = h("div.contents");
  rejects = h("div.contents");
  list = h("div");
  mapHead = h("header");
  search = h("input", {
    type: "search",
    placeholder: "Filter sites",
    "aria-label": "Filter sites",
    oninput: () => select({ find: this.search.value }, { small: true }),
  });
  map = new SiteMap({
    describe: (row) => h("div.row", {}, troubles(this.sites[row])),
    picked: (find) => {
      select({ find });
      if (find) this.list.scrollIntoView({ block: "nearest" });
    },
  });
  key = h(
    "div.key",
    {},
    KEY.map(([level, label]) => keyEntry(LEVELS[level].shape, LEVELS[level].colour, label)),
  );
  element = h(
    "div.page",
    {},
    h("div.filters", {}, h("h1", {}, "Fleet")),
    this.facts,
    this.waiting,
    h(
      "section.card",
      {},
      h("header", {}, h("h2", {}, "Sites, those in trouble first"), this.search),
      this.list,
    ),
    h("section.card.map-card", {}, this.mapHead, this.map.element, h("footer", {}, this.key)),
    this.rejects,
  );
  recent = new Recent(5);

  async draw({ find = "", limit = PAGE }) {
    const { sites, waiting, rejects } = await this.recent.get(station.changes, () => get("fleet"));
    if (!this.element.isConnected) return;
    this.sites = sites;
    if (document.activeElement !== this.search) this.search.value = find;
    show(this.facts, totals(sites, waiting));
    show(this.waiting, waitingCard(waiting));
    show(this.list, siteTable(sites, find.toLowerCase(), +limit));
    show(this.rejects, rejectsCard(rejects));
    this.drawMap(sites.slice(0, station.network.sites.length), find);
  }

  drawMap(sites, selected) {
    const { index } = station.network;
    const routes = sites
      .filter(({ parent }) => index.has(parent))
      .map(({ site, parent }) => [index.get(site), index.get(parent)]);
    const levels = sites.map((site) =>
      site.quiet ? SILENT : faultsOf(site).length ? TROUBLED : site.gateway ? GATEWAY : WELL,
    );
    const hops = Math.max(0, ...sites.map(({ hops }) => hops ?? 0));
    const note = routes.length
      ? `Each line is a node's next hop; the furthest is ${count(hops, "hop")} out`
      : "No node has reported a route";
    const meshed = sites.some(isNode);
    show(this.mapHead, h("h2", {}, meshed ? "Mesh routes" : "Map"), meshed && h("span.muted", {}, note));
    this.map.draw({ levels, routes, selected });
  }

  remove() {
    this.map.remove();
  }
}

const isNode = (site) => "thresholds" in site;

function faultsOf({ faults, failing = [], dropped }) {
  const names = faults.filter((cause) => cause !== "silent").map((cause) => FAULTS[cause] ?? capital(cause));
  return [
    ...names,
    ...failing.map((channel) => `No ${channel}`),
    ...(dropped ? [`${count(dropped, "sample")} lost`] : []),
  ];
}

function troubles(site) {
  const pills = faultsOf(site).map((fault) => pill(fault, "warning"));
  if (site.quiet) pills.unshift(pill(site.heard ? "Silent" : "Never heard", "critical"));
  return pills.length ? pills : pill("Well", "calm");
}

function totals(sites, waiting) {
  const quiet = sites.filter((site) => site.quiet).length;
  const faulty = sites.filter((site) => faultsOf(site).length).length;
  const backlog = sites.reduce((sum, { backlog = 0 }) => sum + backlog, 0);
  const whole = (amount) => amount.toLocaleString("en");
  return [
    fact(
      null,
      "Reporting",
      `${whole(sites.length - quiet)} of ${whole(sites.length)}`,
      `${whole(quiet)} not heard lately`,
      quiet && "critical",
    ),
    fact(null, "With faults", whole(faulty), "Sensor, clock or battery", faulty && "warning"),
    sites.some(isNode) && fact(null, "Backlog", whole(backlog), "Samples still on the nodes"),
    fact(null, "Waiting", whole(waiting.length), "New sites to adopt", waiting.length && "accent"),
  ];
}

function siteTable(sites, find, limit) {
  const urgency = (site) => 2 * site.quiet + Math.sign(faultsOf(site).length);
  const matching = sites.filter(({ site }) => `${site} ${siteName(site)}`.toLowerCase().includes(find));
  if (!sites.length)
    return empty("fleet", "No sites yet", "A site appears here when its first reading arrives.");
  if (!matching.length) return empty("fleet", "No site matches", "Clear the filter to see them all.");
  const has = (key) => sites.some((site) => key in site);
  const columns = {
    Site: ({ site }) => siteLink(site),
    State: (site) => h("div.row", {}, troubles(site)),
    "Last heard": ({ heard }) => h("time", { title: heard && dateTime(heard) }, ago(heard)),
    ...(has("battery") && { Battery: ({ battery }) => number(battery, battery > 15 ? "%" : "V") }),
    ...(has("backlog") && { Backlog: ({ backlog }) => number(backlog) }),
    ...(has("clock_error") && { Clock: clockError }),
    ...(has("hops") && { Route: route }),
    ...(has("thresholds") && { Thresholds: thresholdsCell }),
  };
  const more = h(
    "button.more",
    { onclick: () => select({ limit: 4 * limit }, { small: true }) },
    `Show more (${matching.length - limit} left)`,
  );
  return [
    table(matching.sort((a, b) => urgency(b) - urgency(a)).slice(0, limit), ({ site }) => site, columns),
    matching.length > limit && more,
  ];
}

function clockError({ clock_error: error }) {
  if (error == null) return NONE;
  return Math.abs(error) < 1 ? "Within 1 s" : `${number(Math.abs(error), "s")} off`;
}

function route({ gateway, parent, hops, rssi }) {
  if (gateway) return "Gateway";
  if (!parent) return NONE;
  return [
    `via ${siteName(parent)}`,
    h("span.muted", {}, ` · ${count(hops, "hop")}`, rssi != null && ` · ${number(rssi, "dBm")}`),
  ];
}

function rejectsCard({ counts, recent }) {
  const causes = Object.entries(counts).map(([cause, amount]) =>
    pill(`${capital(cause)}: ${amount.toLocaleString("en")}`),
  );
  const columns = {
    When: ({ time }) => h("time", {}, dateTime(time)),
    Source: ({ source }) => source,
    Cause: ({ cause }) => cause,
    Sample: ({ sample }) => sample && h("code", {}, sample),
  };
  return (
    causes.length > 0 &&
    card(
      "Rejected input",
      h("div.body", {}, h("div.row", {}, causes)),
      recent.length > 0 && table(recent, () => null, columns),
    )
  );
}
