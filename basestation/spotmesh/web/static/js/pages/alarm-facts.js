// The few facts that settle whether to get out of bed.

import { sitesOf } from "../alarm-parts.js";
import { h } from "../dom.js";
import { capital, count, dateTime, duration, ms, number, place } from "../format.js";
import { ago, channelOf, positionOf, siteName, station } from "../station.js";
import { fact } from "../widgets.js";

export function facts(alarm) {
  return [where(alarm), alarm.kind !== "fault" && howSure(alarm), howMuch(alarm), when(alarm)];
}

function where(alarm) {
  const sites = sitesOf(alarm);
  if (!sites.length) return fact("pin", "Where", "Whole network");
  const position = positionOf(sites[0]);
  const { geographic } = station.network;
  let detail = position ? place(position, geographic) : "Position not known";
  if (position && geographic) {
    const href = `https://www.openstreetmap.org/?mlat=${position[1]}&mlon=${position[0]}&zoom=17`;
    detail = h("a", { href, target: "_blank", rel: "noreferrer", title: "Open in OpenStreetMap" }, detail);
  }
  return fact("pin", sites.length > 1 ? "Strongest at" : "Where", siteName(sites[0]), detail);
}

function howSure(alarm) {
  const { kind, strength } = alarm;
  const sensors = sitesOf(alarm).length;
  const value = sensors > 1 ? `${count(sensors, "sensor")} agree` : "One sensor only";
  if (kind === "rule") return fact("gauge", "How sure", value, "A fixed limit's rule was met");
  return fact("gauge", "How sure", value, `Evidence ${number(+strength.toPrecision(2))}× the threshold`);
}

function howMuch({ evidence: [strongest], channel }) {
  if (strongest?.value == null) return null;
  const { unit, limit } = channelOf(channel) ?? {};
  const against = [
    strongest.normal != null && `normally ${number(strongest.normal)}`,
    limit != null && `limit ${number(limit)}`,
  ];
  return fact(
    "detector",
    "Reading",
    number(strongest.value, unit),
    capital(against.filter(Boolean).join(", ")),
  );
}

function when({ opened, cleared }) {
  if (cleared) return fact("clock", "Lasted", duration(ms(cleared) - ms(opened)), `From ${dateTime(opened)}`);
  return fact("clock", "Opened", ago(opened), dateTime(opened));
}
