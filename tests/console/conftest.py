import shutil
from contextlib import ExitStack
from urllib.parse import urlsplit

import httpx
import pytest
from playwright.sync_api import expect

from benchmarks.chromium import chromium
from spotmesh.web.server import serve
from tests.console.town import Clock, Town

PATIENCE = 60_000
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="session")
def built_town(tmp_path_factory):
    path = tmp_path_factory.mktemp("town") / "station"
    return path, Town().build(path)


@pytest.fixture
def clock(built_town):
    return Clock(built_town[1])


@pytest.fixture
def town_folder(built_town, tmp_path):
    return shutil.copytree(built_town[0], tmp_path / "station")


@pytest.fixture
def town(town_folder, clock):
    """A running station of its own, with a hotspot open."""
    with serve(town_folder, port=0, live=False, clock=clock) as running:
        yield running


@pytest.fixture
def api(town):
    headers = {"Authorization": f"Bearer {town.token}"}
    with httpx.Client(base_url=f"{town.url}/api/", headers=headers, trust_env=False, timeout=60) as client:
        yield client


@pytest.fixture
def hotspot(town):
    return next(case.alarm for case in town.station.alarms.open() if case.alarm.kind == "hotspot")


@pytest.fixture(scope="module")
def browser():
    # Playwright holds the thread's event loop while it runs, so it must not outlast these tests.
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """Open a page. A script error, a dialog, a policy breach or a request off the machine fails the test."""
    faults = []

    def requested(request):
        address = urlsplit(request.url)
        if address.hostname != "127.0.0.1" and address.scheme not in ("data", "file"):
            faults.append(request.url)

    def open_page(url, **device):
        context = stack.enter_context(
            browser.new_context(**{"locale": "en-GB", "timezone_id": "UTC"} | device)
        )
        context.set_default_timeout(PATIENCE)
        context.on("request", requested)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.goto(url)
        return page

    with ExitStack() as stack:
        yield open_page
    assert faults == []
