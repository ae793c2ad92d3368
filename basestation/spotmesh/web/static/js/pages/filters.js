// The overview's choice of channel, site and period.

import { toast } from "../dialog.js";
import { h, show } from "../dom.js";
import { DAY, HOUR, iso, ms, period } from "../format.js";
import { icon } from "../icons.js";
import { select } from "../route.js";
import { siteName, station } from "../station.js";

const PERIODS = {
  "1h": HOUR,
  "6h": 6 * HOUR,
  "24h": DAY,
  "7d": 7 * DAY,
  "30d": 30 * DAY,
  "1y": 365 * DAY,
  all: Infinity,
};
const SUGGESTIONS = 20;

/** With no choice made: all of a replay, or else the shortest period of a day or more that holds 100 steps. */
function usualPeriod({ replay, step }) {
  return replay ? "all" : Object.keys(PERIODS).find((name) => PERIODS[name] >= Math.max(DAY, 100e3 * step));
}

/** What the URL's view means now: `channel`, `site`, `from`, `to`, `at`, and `last` unless the range is fixed. */
export function resolve(view) {
  const { status, open, network } = station;
  const named = (name) => status.channels.find((channel) => channel.name === name);
  const channel =
    named(view.channel) ?? open.map((alarm) => named(alarm.channel)).find(Boolean) ?? status.channels[0];
  const time = (text) => (Number.isFinite(ms(text)) ? iso(text) : undefined);
  const chosen = { channel, site: network.index.has(view.site) ? view.site : undefined, at: time(view.at) };
  if (ms(view.from) < ms(view.to)) return { ...chosen, from: time(view.from), to: time(view.to) };
  const last = Object.hasOwn(PERIODS, view.last) ? view.last : usualPeriod(status);
  const from = Math.min(
    Math.max(station.now - PERIODS[last], ms(status.first ?? station.now)),
    station.now - 60e3,
  );
  return { ...chosen, last, from: iso(from), to: iso(station.now) };
}

export class Filters {
  channels = h("div.contents");
  chips = h("div.contents");
  periods = h("div.segments.end", { role: "group", "aria-label": "Period" });
  options = h("datalist", { id: "sites" });
  search = h("input", {
    type: "search",
    list: "sites",
    placeholder: "Find a site",
    "aria-label": "Find a site",
    oninput: () => this.suggest(),
    onchange: () => this.find(),
  });
  element = h("div.filters", {}, this.channels, this.search, this.options, this.chips, this.periods);

  draw({ channel, site, last, from, to }) {
    const names = station.status.channels.map(({ name }) => name);
    const onchange = ({ target }) => select({ channel: target.value });
    const options = names.map((name) => h("option", { value: name }, name));
    show(this.channels, channel && h("select", { "aria-label": "Channel", onchange }, options));
    if (channel) this.channels.firstChild.value = channel.name;
    show(
      this.chips,
      site && chip(siteName(site), { site: null }),
      !last && chip(period(from, to), { from: null, to: null, at: null }),
    );
    const choice = (name) => {
      const onclick = () => select({ last: name, from: null, to: null, at: null });
      return h("button", { "aria-pressed": name === last, onclick }, name === "all" ? "All" : name);
    };
    show(this.periods, Object.keys(PERIODS).map(choice));
  }

  matches() {
    const wanted = this.search.value.trim().toLowerCase();
    const spellings = (site) => [site.toLowerCase(), siteName(site).toLowerCase()];
    const partly = station.network.sites.filter((site) =>
      spellings(site).some((text) => text.includes(wanted)),
    );
    return [...new Set([...partly.filter((site) => spellings(site).includes(wanted)), ...partly])];
  }

  suggest() {
    show(
      this.options,
      this.matches()
        .slice(0, SUGGESTIONS)
        .map((site) => h("option", { value: site }, siteName(site))),
    );
  }

  find() {
    if (!this.search.value.trim()) return;
    const [site] = this.matches();
    if (!site) return toast(`No site matches “${this.search.value}”.`, "warning");
    this.search.value = "";
    select({ site });
  }
}

function chip(text, cleared) {
  return h(
    "button.chip",
    { "aria-label": `Clear ${text}`, onclick: () => select(cleared) },
    h("span", {}, text),
    icon("cross"),
  );
}
