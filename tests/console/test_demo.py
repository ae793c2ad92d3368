import os
import re
import signal
import subprocess
import sys

import pytest
from playwright.sync_api import expect


@pytest.fixture
def demo():
    """`spotmesh demo`, with the address at which it opens its browser."""
    command = [sys.executable, "-m", "spotmesh", "demo", "--duration", "280"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | {"BROWSER": "echo %s"}
    ) as demo:
        try:
            demo.url = next(line.strip() for line in demo.stdout if line.startswith("http"))
            yield demo
        finally:
            demo.send_signal(signal.SIGCONT)
            demo.send_signal(signal.SIGTERM)
            demo.communicate(timeout=60)


def test_the_demos_alarm_appears_is_opened_and_is_acknowledged(demo, visit):
    page = visit(demo.url)
    next(line for line in demo.stdout if "plume starts" in line)
    next(line for line in demo.stdout if "HOTSPOT" in line)
    page.locator(".alarm:not(.cleared)").get_by_role(
        "link", name=re.compile("^Hotspot of pm25")
    ).first.click()
    expect(page.locator("h1")).to_contain_text("Hotspot of pm25")
    page.get_by_role("button", name="Acknowledge").click()
    expect(page.locator(".log")).to_contain_text("Acknowledged by console")
    page.get_by_text("Readings at each site").scroll_into_view_if_needed()
    expect(page.locator(".site-charts .series").first).to_be_attached()

    # A frozen station closes no connection, just as one behind a dead link does not.
    demo.send_signal(signal.SIGSTOP)
    expect(page.locator("#warnings")).to_contain_text("No contact with the station")
    demo.send_signal(signal.SIGCONT)
    expect(page.locator("#warnings")).not_to_contain_text("No contact")
