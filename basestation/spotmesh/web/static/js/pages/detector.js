// The detector: how far it has learnt, and its alarms so far against the budget.

import { get } from "../api.js";
import { h, show } from "../dom.js";
import { capital, count, duration, NONE, number, percent } from "../format.js";
import { link } from "../route.js";
import { channelOf } from "../station.js";
import { card, fact, meter, table } from "../widgets.js";

const seconds = (span) => duration(1000 * span);

export class DetectorPage {
  element = h("div.page");

  async draw() {
    const detector = await get("detector");
    const { channels, rules, notes } = detector;
    show(
      this.element,
      h("div.filters", {}, h("h1", {}, "Detector")),
      h("div.halves", {}, learning(detector), budget(detector)),
      h("div.facts", {}, totals(detector)),
      notes.length > 0 &&
        card(
          "Notes",
          h(
            "ul.checks",
            {},
            notes.map((note) => h("li", {}, capital(note))),
          ),
        ),
      Object.keys(channels).length > 0 && card("Channels", channelTable(channels)),
      card(
        "Fixed rules",
        rules.length
          ? ruleTable(rules)
          : h(
              "p.body.muted",
              {},
              "None. Give a channel a limit in spotmesh.toml, and it alarms from its first reading.",
            ),
      ),
    );
  }
}

function learning({ learning, summary }) {
  const done = percent(learning);
  return card(
    "Learning",
    h(
      "div.body",
      {},
      h("p.big", {}, done, h("span", {}, "learnt")),
      meter(learning),
      h("p.muted", {}, summary),
    ),
  );
}

function budget({ alarms, allowed, budget, watched }) {
  const bar = (amount, tone) => [
    meter(amount / Math.max(alarms, allowed, 1), tone),
    amount > 0 && amount < 0.01 ? "<0.01" : number(+amount.toFixed(2)),
  ];
  const advice = `The budget is one false alarm in ${seconds(budget)}. It is no quota: real events come on top of it.`;
  const bars = h(
    "div.bars",
    {},
    h("span", {}, "Raised"),
    bar(alarms),
    h("span", {}, "Budget"),
    bar(allowed, "info"),
  );
  const raised = h("p.big", {}, alarms, h("span", {}, `in ${seconds(watched)}`));
  return card(
    "Statistical alarms against the budget",
    h("div.body", {}, raised, bars, h("p.muted", {}, advice)),
  );
}

function totals({ step, steps, late, duplicates }) {
  return [
    fact(null, "Step", step ? seconds(step) : "Not known yet", "How often the network is scanned"),
    fact(null, "Steps closed", steps.toLocaleString("en"), "Since it began to watch"),
    fact(null, "Late readings", late.toLocaleString("en"), "Checked by the rules, but not scanned"),
    fact(null, "Duplicates", duplicates.toLocaleString("en"), "Counted once"),
  ];
}

function channelTable(channels) {
  return table(Object.entries(channels), ([name]) => name, {
    Channel: ([name]) => (channelOf(name) ? h("a", { href: link("", { channel: name }) }, name) : name),
    Sites: ([, { sites }]) => number(sites),
    Limit: ([name]) => number(channelOf(name)?.limit, channelOf(name)?.unit),
    Learning: ([, { learning }]) => h("div.row", {}, meter(learning), percent(learning)),
  });
}

function ruleTable(rules) {
  const tier = ([sensors, share]) => `${count(sensors, "sensor")} at ${percent(share)}`;
  return table(rules, () => null, {
    Rule: ({ name }) => h("span.strong", {}, name),
    Channel: ({ channel }) => channel,
    "Alarms on": ({ tiers }) => `${tiers.map(tier).join(", or ")} of the limit`,
    Window: ({ window }) => seconds(window),
    "Readings each": ({ repeats }) => repeats,
    Within: ({ within }) => (within ? number(within, "m") : NONE),
  });
}
