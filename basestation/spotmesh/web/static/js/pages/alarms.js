// Every alarm as a table, and the silences in force.

import { act } from "../act.js";
import {
  acknowledgeButton,
  alarmLink,
  empty,
  EVENTS,
  headline,
  KINDS,
  severityPill,
  statePills,
  summary,
  whyRanked,
} from "../alarm-parts.js";
import { get, post } from "../api.js";
import { h, show } from "../dom.js";
import { count, dateTime, duration, ms } from "../format.js";
import { select } from "../route.js";
import { siteName, station } from "../station.js";
import { card, segments, table } from "../widgets.js";

const PAGE = 100;
const STATES = { "": "All", open: "Open", cleared: "Cleared" };

export class AlarmsPage {
  element = h("div.page");

  async draw({ state = "", kind = "", limit = PAGE }) {
    const [alarms, silences] = await Promise.all([get("alarms", { state, kind, limit }), get("silences")]);
    const more = h(
      "button.more",
      { onclick: () => select({ limit: +limit + PAGE }, { small: true }) },
      "Show more",
    );
    const nothing =
      state || kind ? "None match these filters." : "Alarms appear here as they open, and stay once cleared.";
    show(
      this.element,
      h(
        "div.filters",
        {},
        h("h1", {}, "Alarms"),
        segments("state", STATES, state),
        segments("kind", { "": "Any kind", [EVENTS]: "No faults", ...KINDS }, kind),
      ),
      h(
        "section.card",
        {},
        alarms.length ? alarmTable(alarms) : empty("bell", "No alarms", nothing),
        alarms.length >= limit && more,
      ),
      silences.length > 0 && card("Silences", silenceTable(silences)),
    );
  }
}

function alarmTable(alarms) {
  return table(
    alarms,
    (alarm) => alarm.id,
    {
      Severity: severityPill,
      Alarm: (alarm) => [
        h("a.strong", { href: alarmLink(alarm) }, headline(alarm)),
        summary(alarm),
        whyRanked(alarm),
      ],
      Opened: ({ opened }) => h("time", {}, dateTime(opened)),
      Lasted: ({ opened, cleared }) => h("time", {}, duration(ms(cleared ?? station.now) - ms(opened))),
      State: (alarm) => h("div.row", {}, statePills(alarm)),
      "": (alarm) => acknowledgeButton(alarm),
    },
    "alarm-table",
  );
}

function silenceTable(silences) {
  const lift = ({ id }) => act(() => post(`silences/${id}/lift`), "Silence lifted");
  return table(silences, ({ id }) => id, {
    Covers: ({ sites, channel, kind }) => {
      const where =
        sites.length > 3 ? count(sites.length, "site") : sites.map(siteName).join(", ") || "every site";
      return [KINDS[kind] ?? "Every", "alarm", channel && `on ${channel}`, "at", where]
        .filter(Boolean)
        .join(" ");
    },
    Until: ({ until }) => h("time", {}, dateTime(until)),
    Reason: ({ reason }) => reason,
    By: ({ who }) => who,
    "": (silence) => h("button.write", { onclick: () => lift(silence) }, "Lift"),
  });
}
