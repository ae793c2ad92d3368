// Start the console: follow the station and the URL, and keep the right page drawn.

import { empty } from "./alarm-parts.js";
import { Refusal, Unreachable } from "./api.js";
import { toast } from "./dialog.js";
import { byId, h } from "./dom.js";
import { Follower } from "./follower.js";
import { capital } from "./format.js";
import { icon } from "./icons.js";
import { AlarmPage } from "./pages/alarm.js";
import { AlarmsPage } from "./pages/alarms.js";
import { DetectorPage } from "./pages/detector.js";
import { FleetPage } from "./pages/fleet.js";
import { OverviewPage } from "./pages/overview.js";
import { current, link } from "./route.js";
import { oneAtATime, pause } from "./pace.js";
import { drawShell } from "./shell.js";
import { load, station } from "./station.js";
import { switchTheme } from "./theme.js";

// A page has an `element`, `draw(view)` and perhaps `remove()`.
const PAGES = new Map([
  ["alarms", AlarmsPage],
  ["fleet", FleetPage],
  ["detector", DetectorPage],
]);

let shown = {};

function open(name, page) {
  shown.page?.remove?.();
  byId("page").replaceChildren(page.element);
  if (shown.page) byId("page").focus({ preventScroll: true });
  scrollTo(0, 0);
  // One draw at a time, so that an old answer cannot arrive after a new one.
  shown = { name, page, draw: oneAtATime(() => page.element.isConnected && page.draw(current().view)) };
}

async function drawPage() {
  const { page, id } = current();
  const name = `${page}/${id}`;
  const Page = page === "alarms" && id ? AlarmPage : (PAGES.get(page) ?? OverviewPage);
  drawShell();
  if (!station.status) return;
  if (shown.name !== name) open(name, new Page(id));
  await shown.draw().catch((error) => {
    // After any other refusal the page stays: alarms are still shown when the database cannot be read.
    if (error.status !== 404) throw error;
    if (shown.name === name) open(name, new MissingPage(error));
  });
}

class MissingPage {
  constructor({ message }) {
    const home = h("a", { href: link("") }, "Go to the overview");
    this.element = h(
      "section.card",
      {},
      empty("warning", "This cannot be shown", `${capital(message)}. `, home),
    );
  }

  draw() {}
}

/** What goes wrong in the background. A lost station is left to the banner. */
function report(event) {
  if (event.reason instanceof Refusal) toast(event.reason.message, "warning");
  if (event.reason instanceof Refusal || event.reason instanceof Unreachable) event.preventDefault();
}

const refresh = oneAtATime(async () => {
  const began = performance.now();
  try {
    await load();
  } catch (error) {
    if (error.status === 401) location.reload(); // signed out: the station answers with its sign-in page
    station.lost = true;
    return drawShell();
  }
  await drawPage();
  await pause(Math.min(performance.now() - began, 2000)); // a watched station must have time for its own work
});

byId("theme").append(icon("theme"));
byId("sign-out").append(icon("leave"));
byId("theme").onclick = switchTheme;
addEventListener("theme", drawPage);
addEventListener("hashchange", drawPage);
addEventListener("refresh", refresh);
addEventListener("unhandledrejection", report);
new Follower(refresh, drawShell).start();
