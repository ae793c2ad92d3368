// Start the console: follow the station and the URL, and keep the right page drawn.

import { empty } from "./alarm-parts.js";
import { Refusal, Unreachable } from "./api.js";
import { toast } from "./dialog.js";
import { byId, h } from "./dom.js";
import { icon } from "./icons.js";
import { AlarmPage } from "./pages/alarm.js";
import { AlarmsPage } from "./pages/alarms.js";
import { DetectorPage } from "./pages/detector.js";
import { FleetPage } from "./pages/fleet.js";
import { OverviewPage } from "./pages/overview.js";
import { current, link } from "./route.js";
import { oneAtATime } from "./pace.js";
import { drawShell } from "./shell.js";
import { follow, load, station } from "./station.js";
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
  shown = { name, page };
}

async function drawPage() {
  const { page, id, view } = current();
  const name = `${page}/${id}`;
  drawShell();
  if (!station.status) return;
  if (shown.name !== name)
    open(name, page === "alarms" && id ? new AlarmPage(id) : new (PAGES.get(page) ?? OverviewPage)());
  try {
    await shown.page.draw(view);
  } catch (error) {
    if (shown.name !== name) return;
    if (!(error instanceof Refusal) || page === "") throw error; // the overview's alarms must stay in sight
    const home = h("a", { href: link("") }, "Go to the overview");
    open(null, {
      element: h(
        "section.card",
        {},
        empty("warning", "This view cannot be shown", `${error.message} `, home),
      ),
    });
  }
}

/** What goes wrong in the background. A lost station is left to the banner. */
function report(event) {
  if (event.reason instanceof Refusal) toast(event.reason.message, "warning");
  if (event.reason instanceof Refusal || event.reason instanceof Unreachable) event.preventDefault();
}

const refresh = oneAtATime(async () => {
  try {
    await load();
  } catch (error) {
    if (error.status === 401) location.reload(); // signed out: the station answers with its sign-in page
    station.lost = true;
    return drawShell();
  }
  await drawPage();
});

byId("theme").append(icon("theme"));
byId("theme").onclick = switchTheme;
addEventListener("theme", drawPage);
addEventListener("hashchange", drawPage);
addEventListener("refresh", refresh);
addEventListener("unhandledrejection", report);
follow(refresh, drawShell);
refresh();
