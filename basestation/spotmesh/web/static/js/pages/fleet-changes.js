// Adopting a new site, and changing a node's thresholds.

import { act, askAndAct } from "../act.js";
import { pill } from "../alarm-parts.js";
import { post } from "../api.js";
import { h } from "../dom.js";
import { NONE, number } from "../format.js";
import { ago, siteName, station, unitOf } from "../station.js";
import { card, field, table } from "../widgets.js";

const MOST_WAITING = 50;

export function waitingCard(waiting) {
  const dismiss = (site) => act(() => post("fleet/dismiss", { site }), "Dismissed");
  const columns = {
    Site: ({ site }) => h("span.strong", {}, site),
    Channels: ({ channels }) => channels.join(", "),
    Readings: ({ readings }) => number(readings),
    Source: ({ source }) => source,
    "Last heard": ({ last }) => h("time", {}, ago(last)),
    "": ({ site }) =>
      h(
        "div.buttons",
        {},
        h("button", { onclick: () => dismiss(site) }, "Dismiss"),
        h("button.primary", { onclick: () => adopt(site) }, "Adopt"),
      ),
  };
  const note = h("p.body.muted", {}, "Their readings are stored, but raise no alarm until you adopt them.");
  return (
    waiting.length > 0 &&
    card(
      "Waiting to be adopted",
      note,
      table(waiting.slice(0, MOST_WAITING), ({ site }) => site, columns),
    )
  );
}

function adopt(site) {
  const axis = (label, name, most) =>
    field(label, { name, type: "number", step: "any", min: most && -most, max: most });
  const axes = station.network.geographic
    ? [axis("Latitude", "y", 90), axis("Longitude", "x", 180)]
    : [axis("x", "x"), axis("y", "y")];
  const fields = [
    h("p.muted", {}, "Leave the position empty if its readings bring one."),
    h("div.pairs", {}, axes),
  ];
  return askAndAct({ title: `Adopt ${site}`, fields, action: "Adopt", message: "Adopted" }, ({ x, y }) => {
    if (!x !== !y) throw new Error("Give both coordinates, or neither.");
    return post("fleet/adopt", { site, position: x ? [+x, +y] : null });
  });
}

export function thresholdsCell(node) {
  if (!node.thresholds) return NONE;
  const levels = node.thresholds.map(
    ({ channel, side, level }) => `${channel} ${side === "above" ? ">" : "<"} ${number(level)}`,
  );
  const change = h(
    "button.small.write",
    { onclick: () => changeThresholds(node), "aria-label": `Change thresholds of ${siteName(node.site)}` },
    "Change",
  );
  return h(
    "div.row",
    {},
    levels.join(", "),
    node.pending?.includes("settings") && pill("Sending", "accent"),
    change,
  );
}

const TABLES = { above: "thresholds", below: "low_thresholds" };

function changeThresholds({ site, thresholds, channels, changes }) {
  const sides = Object.entries(TABLES);
  const input = (channel, side, key) => {
    const present = thresholds.find((threshold) => threshold.channel === channel && threshold.side === side);
    const value = changes[key]?.[channel];
    const placeholder = value != null ? "" : present ? number(present.level) : "none";
    const label = `${channel} ${side}${unitOf(channel) && ` (${unitOf(channel)})`}`;
    return field(label, { name: `${side} ${channel}`, type: "number", step: "any", value, placeholder });
  };
  const advice =
    "Past a threshold the node samples faster and reports at once. An empty field follows spotmesh.toml. " +
    "The station's own limits do not change.";
  const inputs = channels.map((channel) => sides.map(([side, key]) => input(channel, side, key)));
  const fields = [h("p.muted", {}, advice), h("div.pairs", {}, inputs)];
  const form = {
    title: `Thresholds of ${siteName(site)}`,
    fields,
    action: "Send",
    message: "Sending to the node",
  };
  return askAndAct(form, (values) => {
    const levels = (side) => channels.map((channel) => [channel, values[`${side} ${channel}`]]);
    const given = (side) =>
      levels(side)
        .filter(([, text]) => text)
        .map(([channel, text]) => [channel, +text]);
    const tables = sides.map(([side, key]) => [key, Object.fromEntries(given(side))]);
    return post("fleet/thresholds", { site, ...Object.fromEntries(tables) });
  });
}
