// The cards beside an alarm's map: what agrees, how it moves, where to sample, and its place in the queue.

import { alarmLink, headline, pill, whyRanked } from "../alarm-parts.js";
import { h } from "../dom.js";
import { capital, count, duration, localTimes, number, percent, place } from "../format.js";
import { icon } from "../icons.js";
import { station, unitOf } from "../station.js";
import { card, siteLink } from "../widgets.js";

const MOST_DOWNSTREAM = 8;

const VERDICTS = { agrees: ["check", "Yes"], differs: ["cross", "No"], doubts: ["warning", "Caution"] };

function check(verdict, title, detail) {
  const [symbol, word] = VERDICTS[verdict];
  const text = h("div", {}, h("span.unseen", {}, `${word}: `), title, h("div.muted", {}, detail));
  return h("li", { class: verdict }, icon(symbol), text);
}

export function agreement({ kind, related, rules }) {
  if (kind === "fault") return null;
  // A faulty sensor among its sites is a reason for doubt.
  const others = related.map((other) => {
    const title = h("a", { href: alarmLink(other) }, headline(other));
    return check(other.kind === "fault" ? "doubts" : "agrees", title, localTimes(other.summary));
  });
  const tiers = rules.flatMap(({ name, channel, tiers }) =>
    tiers.map(({ needs, level, side, sensors }) => {
      const title = `${count(needs, "sensor")} ${side} ${number(level, unitOf(channel))}`;
      return check(
        sensors >= needs ? "agrees" : "differs",
        title,
        `${capital(name)} rule · ${sensors} of ${needs}`,
      );
    }),
  );
  const none = h(
    "p.body.muted",
    {},
    "No other alarm covers these sites, and the channel has no fixed limit.",
  );
  return card("Which rules agree", others.length + tiers.length ? h("ul.checks", {}, others, tiers) : none);
}

export function movement({ track, channel }) {
  if (!track) return null;
  const { type, compass, heading, speed, source, downstream, path } = track;
  const arrow = h("span.heading", { style: { rotate: `${heading - 45}deg` } }, icon("move"));
  const rows = {
    Type: path.length > 1 ? pill(capital(type), "accent") : "Seen only once so far",
    Heading: compass && [arrow, `${capital(compass)} (${Math.round(heading)}°)`],
    Speed: speed > 0 && `${distance(3600 * speed)}/h`,
    Size: path.length > 1 && [sizes(path), `${path[0].size} to ${count(path.at(-1).size, "site")}`],
    "Likely source": source && siteLink(source, { channel }),
    Downstream: downstream.length > 0 && downstreamList(downstream, channel),
  };
  return card("How it has moved", h("div.body", {}, definitions(rows)));
}

function downstreamList(downstream, channel) {
  const entries = downstream.slice(0, MOST_DOWNSTREAM).map(({ site, metres, seconds }) => {
    const far = metres != null && ` ${distance(metres)}`;
    const soon = seconds != null && `, in about ${duration(1000 * seconds)}`;
    return h("li", {}, siteLink(site, { channel }), h("span.muted", {}, far, soon));
  });
  const more = downstream.length - entries.length;
  return h("ul", {}, entries, more > 0 && h("li.muted", {}, `and ${more} more`));
}

function sizes(path) {
  const most = Math.max(...path.map(({ size }) => size));
  const stride = Math.ceil(path.length / 24);
  const bars = path
    .filter((_, index) => index % stride === 0)
    .map(({ size }) => h("i", { style: { height: percent(size / most) } }));
  return h("span.spark", { "aria-hidden": true }, bars);
}

export function nextPlaces({ places }) {
  const entry = ({ position, reason }, index) =>
    h(
      "li",
      {},
      h("span.pin.accent", {}, h("span", {}, index + 1)),
      h("div", {}, place(position, station.network.geographic), h("div.muted", {}, capital(reason))),
    );
  return places.length > 0 && card("Where to sample next", h("ol.checks", {}, places.map(entry)));
}

export function priority({ priority, kind }) {
  if (!whyRanked({ priority, kind })) return null;
  const rows = Object.fromEntries(
    Object.entries(priority.indicators).map(([name, value]) => [
      capital(name),
      value != null && number(value),
    ]),
  );
  return card(
    `Ranked ${priority.rank} of ${station.open.length} open`,
    h("div.body", {}, h("p", {}, priority.reason), definitions(rows)),
  );
}

const distance = (metres) => (metres < 1000 ? number(metres, "m") : number(metres / 1000, "km"));

function definitions(rows) {
  const given = Object.entries(rows).filter(([, value]) => value);
  return h(
    "dl",
    {},
    given.map(([term, value]) => [h("dt", {}, term), h("dd", {}, value)]),
  );
}
