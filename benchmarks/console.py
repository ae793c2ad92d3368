"""The console in Chromium: a map of 10,000 sites, and a year of one site's readings. All are simulated."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from statistics import median

import httpx
import numpy as np
from playwright.sync_api import Browser, Page

from benchmarks.chromium import chromium
from benchmarks.harness import best_seconds, figure, main
from spotmesh.detection import replay
from spotmesh.network import Network
from spotmesh.records import Readings, Step
from spotmesh.settings import Settings
from spotmesh.web.replay import replay_console

START = 1_767_225_600.0
RUNS = 3
PEAK = 900.0
# Waiting for one more frame counts the painting too.
_SEEN = """async () => {
    const frame = () => new Promise(requestAnimationFrame);
    while (!(%s)) await frame();
    await frame();
}"""
MAP_DRAWN = _SEEN % "document.querySelector('.map-card .key span')"
CHARTS_DRAWN = _SEEN % "document.querySelector('.plot .series') && document.querySelector('.week')"
PEAK_DRAWN = _SEEN % f"""document.querySelector('.plot [aria-label^="s0:"][aria-label$="to {PEAK:.0f}"]')"""


@contextmanager
def console(values: np.ndarray, network: Network, every: float, step: float) -> Iterator[str]:
    """The address of a console over `values`, which has a row for each time and a column for each site."""
    times = np.repeat(START + every * np.arange(len(values)), values.shape[1])
    site = np.tile(np.arange(values.shape[1], dtype=np.int32), len(values))
    flags = np.zeros(len(site), np.uint8)
    readings = Readings(network.sites, ["pm25"], site, 0 * site, times, times, values.ravel().round(1), flags)
    steps: list[Step] = []
    found = replay(readings, network, Settings(), step=step, on_step=steps.append)
    shown = replay_console(
        readings, network, Settings(), steps=steps, revisions=found.changes, status=found.status
    )
    with shown as running:
        yield running.url


def scattered(sites: int, rng: np.random.Generator) -> Network:
    return Network(tuple(f"s{number}" for number in range(sites)), rng.uniform((9, 48), (12, 50), (sites, 2)))


def timed(
    browser: Browser, act: Callable[[Page], object], before: Callable[[Page], object] | None = None
) -> float:
    """The median of a few runs, each in a browser profile with an empty cache."""
    seconds = []
    for _ in range(RUNS):
        with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
            page = context.new_page()
            if before:
                before(page)
            began = time.perf_counter()
            act(page)
            seconds.append(time.perf_counter() - began)
    return median(seconds)


def opening(url: str, until: str) -> Callable[[Page], object]:
    return lambda page: (page.goto(url, wait_until="commit"), page.evaluate(until))


def api(url: str, *calls: str) -> None:
    with httpx.Client(base_url=f"{url}/api/", trust_env=False, timeout=120) as client:
        for call in calls:
            seconds = best_seconds(lambda call=call: client.get(call).raise_for_status())
            figure(f"GET /api/{call}", 1000 * seconds, "ms")


def large_map(full: bool) -> None:
    for sites in (10_000, 100_000) if full else (10_000,):
        rng = np.random.default_rng(1)
        network = scattered(sites, rng)
        values = 12 * np.exp(0.1 * rng.standard_normal((40, sites)))
        values[-4:] += 15 * np.exp(-((network.coordinates - (10, 49)) ** 2).sum(axis=1) / 0.01)
        with console(values, network, 60, 60) as url, chromium() as browser:
            goal = "under 2 s" if sites == 10_000 else ""
            drawn = timed(browser, opening(url, MAP_DRAWN))
            figure(f"{sites:,} sites: from opening the page to the drawn map", drawn, "s", goal)
            zoomed = timed(browser, zoom_in, before=opening(url, CHARTS_DRAWN))
            figure(f"{sites:,} sites: zooming in", zoomed, "s")
            api(url, "status", "network", "map?channel=pm25", "fleet", "alarms")


def zoom_in(page: Page) -> None:
    """The map is painted in the frame after the click."""
    page.evaluate("document.querySelector('.leaflet-control-zoom-in').click()")
    page.evaluate(_SEEN % "true")


def year_of_readings(full: bool) -> None:
    for years in (1, 10) if full else (1,):
        rng, minutes = np.random.default_rng(2), years * 365 * 1440
        day = np.sin(2 * np.pi * np.arange(minutes) / 1440)[:, None]
        values = 12 * np.exp(0.3 * day + 0.1 * rng.standard_normal((minutes, 2)))
        values[minutes // 3, 0] = PEAK
        with console(values, scattered(2, rng), 60, 3600) as url, chromium() as browser:
            name, site = f"{minutes:,} readings", f"{url}/#/?site=s0"
            picked = timed(browser, opening(site, PEAK_DRAWN), before=opening(url, CHARTS_DRAWN))
            figure(
                f"{name}: from picking the site to its drawn peak", picked, "s", "under 1 s" * (years == 1)
            )
            figure(
                f"{name}: the same from a link, with nothing cached",
                timed(browser, opening(site, PEAK_DRAWN)),
                "s",
            )
            api(url, "timeline?channel=pm25&site=s0", "periodic?channel=pm25&site=s0")


if __name__ == "__main__":
    main(large_map, year_of_readings)
