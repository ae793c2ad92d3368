// Each of an alarm's sites against its normal band and limit.

import { get } from "../api.js";
import { Plot } from "../charts/plot.js";
import { readingsChart, readingsKey } from "../charts/readings.js";
import { h, show } from "../dom.js";
import { number, percent } from "../format.js";
import { oneAtATime, Recent } from "../pace.js";
import { channelOf, siteName } from "../station.js";
import { siteLink } from "../widgets.js";

const AT_A_TIME = 4;
const MOST_CHANNELS = 4;

export class SiteReadings {
  head = h("header");
  grid = h("div.site-charts");
  foot = h("div");
  element = h("section.card", { hidden: true }, this.head, this.grid, this.foot);
  charts = new Map();
  most = AT_A_TIME;

  /** `picked` is a site chosen on the map, which goes first even if it is no part of the alarm. */
  draw(alarm, picked) {
    const parts = new Map(alarm.evidence.map((part) => [part.site, part]));
    const sites = [...new Set([picked, ...parts.keys(), ...alarm.sites].filter(Boolean))];
    const channels = alarm.channels.slice(0, MOST_CHANNELS).map(channelOf).filter(Boolean);
    const wanted = sites.flatMap((site) =>
      channels.map((channel) => ({ site, channel, part: alarm.channel && parts.get(site) })),
    );
    this.element.hidden = !wanted.length;
    show(
      this.head,
      h("h2", {}, "Readings at each site"),
      channels.length === 1 && h("div.key", {}, readingsKey(channels[0], true)),
    );
    const onclick = () => {
      this.most += 2 * AT_A_TIME;
      this.draw(alarm, picked);
    };
    show(
      this.foot,
      wanted.length > this.most &&
        h("button.more", { onclick }, `Show more (${wanted.length - this.most} left)`),
    );
    this.alarm = alarm;
    this.arrange(wanted.slice(0, this.most), channels.length > 1);
    this.fill();
  }

  arrange(wanted, several) {
    const before = this.charts;
    this.charts = new Map();
    wanted.forEach(({ site, channel, part }, index) => {
      const key = JSON.stringify([site, channel.name]);
      const chart = before.get(key) ?? newChart(site, channel);
      before.delete(key);
      this.charts.set(key, chart);
      const now =
        part?.value != null &&
        `${number(part.value, channel.unit)} · ${percent(part.membership)} sure it belongs`;
      show(
        chart.caption,
        siteLink(site, { channel: channel.name }),
        h("span.muted", {}, several ? channel.name : now),
      );
      if (this.grid.children[index] !== chart.element)
        this.grid.insertBefore(chart.element, this.grid.children[index]);
    });
    for (const { plot, element } of before.values()) {
      plot.remove();
      element.remove();
    }
  }

  fill = oneAtATime(async () => {
    const { alarm } = this;
    for (const { site, channel, plot, recent } of this.charts.values()) {
      const timeline = await recent.get(alarm.cleared, () =>
        get("timeline", { site, channel: channel.name, ...alarm.period, points: 400 }),
      );
      plot.draw(readingsChart(timeline, channel, { label: siteName(site), alarm }));
    }
  });

  remove() {
    for (const { plot } of this.charts.values()) plot.remove();
  }
}

function newChart(site, channel) {
  const [caption, plot] = [h("figcaption"), new Plot()];
  return {
    site,
    channel,
    caption,
    plot,
    recent: new Recent(4),
    element: h("figure", {}, caption, plot.element),
  };
}
