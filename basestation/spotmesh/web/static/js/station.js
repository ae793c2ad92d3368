// What every page knows of the station, and whether that knowledge is still fresh.

import { get } from "./api.js";
import { duration, ms } from "./format.js";

const LOST_AFTER = 8e3; // the station speaks every second
const WORRY_AFTER = 3e3;
const QUIET_REFRESH = 10e3;

export const station = {
  status: null,
  /** Sites as columns, with `index` from id to row. */
  network: null,
  /** Open alarms, the most urgent first. */
  open: [],
  /** The station's time, which runs fast in the demo and stands still in a replay. */
  now: Date.now(),
  /** When we last heard from it, by this device's clock. */
  heard: Date.now(),
  lost: false,
  signedIn: false,
  /** How many changes have been made from this page. */
  changes: 0,
};

/** True also in the moment between waking a phone and the station's answer. */
export const outOfDate = () => station.lost || Date.now() - station.heard > LOST_AFTER;

export const siteName = (site) => station.network.names[site] ?? site;
export const channelOf = (name) => station.status.channels.find((channel) => channel.name === name);
export const unitOf = (name) => channelOf(name)?.unit ?? "";
export const ago = (time) => (time == null ? "never" : `${duration(station.now - ms(time))} ago`);

export function positionOf(site) {
  const { index, x, y } = station.network;
  const row = index.get(site);
  return x[row] == null ? null : [x[row], y[row]];
}

export async function load() {
  const [status, open, session] = await Promise.all([
    get("status"),
    get("alarms", { state: "open" }),
    get("session"),
  ]);
  if (status.network !== station.status?.network) {
    const network = await get("network");
    const index = new Map(network.sites.map((site, row) => [site, row]));
    station.network = { ...network, index, names: Object.assign(Object.create(null), network.names) };
  }
  Object.assign(station, {
    status,
    open,
    signedIn: session.signed_in,
    now: ms(status.now),
    heard: Date.now(),
    lost: false,
  });
}

/** Call `changed` when the station has news, and `ticked` every second. */
export function follow(changed, ticked) {
  let stream;
  let asked = Date.now();
  let opened = Date.now();

  function refresh() {
    asked = Date.now();
    changed();
  }

  // A browser allows six connections to one host, so a hidden tab gives up its stream and polls.
  function listen() {
    stream?.close();
    stream = document.hidden ? null : new EventSource("api/events");
    stream?.addEventListener("message", ({ data }) => {
      const { now, revision } = JSON.parse(data);
      if (station.lost || revision !== station.status?.revision) refresh();
      if (!station.lost) Object.assign(station, { now: ms(now), heard: Date.now() });
    });
    stream?.addEventListener("error", refresh);
  }

  function tick() {
    const worried = !document.hidden && Date.now() - station.heard > WORRY_AFTER;
    if (!document.hidden && outOfDate() && Date.now() - opened > WORRY_AFTER) station.lost = true;
    if (worried && Date.now() - asked > WORRY_AFTER) {
      listen();
      refresh();
    } else if (Date.now() - asked > QUIET_REFRESH && !station.status?.replay) {
      refresh(); // time alone can make a site stale
    }
    ticked();
  }

  document.addEventListener("visibilitychange", () => {
    opened = Date.now();
    listen();
    tick();
  });
  listen();
  setInterval(tick, 1000);
}
