// Readings and alarms over time, with a slider that plays history back.

import { alarmLink, headline } from "../alarm-parts.js";
import { h, show } from "../dom.js";
import { dateTime, DAY, HOUR, iso, ms } from "../format.js";
import { icon } from "../icons.js";
import { pause } from "../pace.js";
import { select } from "../route.js";
import { siteName, station } from "../station.js";
import { Plot } from "./plot.js";
import { readingsChart, readingsKey } from "./readings.js";

const NOTCHES = 1000;
const FRAMES = 150;
const FRAME_TIME = 120;
const LANES = 3;

export class Timeline {
  plot = new Plot({
    zoomed: (from, to) => select({ from: iso(from), to: iso(to), last: null, at: null }),
    clicked: (time) => select({ at: iso(time) }),
  });
  head = h("header");
  lanes = h("div.lanes");
  cursor = h("div.cursor");
  play = h("button.quiet.icon-only", { onclick: () => this.toggle() });
  slider = h("input", {
    type: "range",
    max: NOTCHES,
    "aria-label": "Time shown on the map",
    oninput: () => this.slide(),
  });
  element = h(
    "section.card.timeline",
    {},
    this.head,
    h("div.stage", {}, this.lanes, this.plot.element, h("div.track", {}, this.cursor)),
    h("div.playback", {}, this.play, this.slider),
  );

  /** `seek(time)` shows that moment on the map, and resolves once it is drawn. */
  constructor(seek) {
    this.seek = seek;
    this.setPlaying(false);
  }

  draw(timeline, alarms, { channel, site, last, from, to }) {
    // The slider keeps its scale while it is held or playing, although live time moves on.
    const subject = JSON.stringify([channel.name, site, last ?? [from, to]]);
    if (subject !== this.subject) this.setPlaying(false);
    else if (this.playing || this.slider.matches(":active")) return;
    this.subject = subject;
    this.range = [ms(timeline.from), ms(timeline.to)];
    const label = site ? siteName(site) : "Whole network";
    show(
      this.head,
      h("h2", {}, label, h("span.muted.aside", {}, [channel.name, channel.unit].filter(Boolean).join(", "))),
      h("div.key", {}, readingsKey(channel, site)),
    );
    show(this.lanes, this.bars(alarms));
    this.point(this.at);
    this.plot.draw(readingsChart(timeline, channel, { label, more: lastReadings(this.range) }));
  }

  share(time) {
    const [from, to] = this.range;
    return Math.min(Math.max((ms(time) - from) / (to - from), 0), 1);
  }

  bars(alarms) {
    const ends = Array(LANES).fill(-1);
    return alarms
      .toSorted((a, b) => ms(a.opened) - ms(b.opened))
      .map((alarm) => {
        const [start, end] = [this.share(alarm.opened), this.share(alarm.cleared ?? this.range[1])];
        const free = ends.findIndex((taken) => taken < start);
        const lane = free < 0 ? ends.indexOf(Math.min(...ends)) : free;
        ends[lane] = Math.max(ends[lane], end + 0.008);
        const title = `${headline(alarm)}, ${dateTime(alarm.opened)}`;
        const style = { left: `${100 * start}%`, width: `${100 * (end - start)}%`, "--lane": lane };
        return h("a", {
          key: alarm.id,
          href: alarmLink(alarm),
          class: alarm.severity,
          title,
          "aria-label": title,
          style,
          tabindex: alarms.length > 12 ? -1 : null,
        });
      });
  }

  /** Put the slider and the cursor at a time, or at the end. */
  point(at) {
    this.at = at;
    if (!this.range) return;
    const share = at ? this.share(at) : 1;
    if (!this.slider.matches(":active")) this.slider.value = share * NOTCHES;
    this.slider.setAttribute("aria-valuetext", dateTime(at ?? this.range[1]));
    this.cursor.hidden = !at;
    this.cursor.style.left = `${100 * share}%`;
  }

  slide() {
    const [from, to] = this.range;
    const share = this.slider.value / NOTCHES;
    this.setPlaying(false);
    this.seek(share < 1 ? iso(Math.round(from + share * (to - from))) : null);
  }

  setPlaying(playing) {
    this.playing = playing;
    this.play.setAttribute("aria-label", playing ? "Pause" : "Play history back");
    show(this.play, icon(playing ? "pause" : "play"));
  }

  async toggle() {
    const run = !this.playing && this.range && Symbol();
    this.setPlaying(run);
    if (!run) return;
    const [from, to] = this.range;
    const stride = Math.max((to - from) / FRAMES, 1000 * station.status.step);
    for (
      let time = this.at ? ms(this.at) + stride : from;
      time < to && this.playing === run;
      time += stride
    ) {
      await Promise.all([this.seek(iso(Math.round(time))), pause(FRAME_TIME)]);
    }
    if (this.playing !== run) return;
    this.setPlaying(false);
    this.seek(null);
  }

  remove() {
    this.setPlaying(false);
    this.plot.remove();
  }
}

/** After an import or an outage, the readings may all lie before the period. */
function lastReadings([start]) {
  const { heard, first, step } = station.status;
  const from = Math.max(ms(heard) - Math.max(7 * DAY, 100e3 * step), Math.min(ms(first), ms(heard) - HOUR));
  const onclick = () => select({ from: iso(from), to: heard, last: null, at: null });
  return heard && ms(heard) < start && h("button.small", { onclick }, "Show the last readings");
}
