// What every page knows of the station, and whether that knowledge is still fresh.

import { get } from "./api.js";
import { duration, ms } from "./format.js";

const LOST_AFTER = 8e3; // the station speaks every second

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
