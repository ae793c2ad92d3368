"""The time charts: their axes, and what a finger does to them."""

import re

import pytest
from playwright.sync_api import expect

from spotmesh.units import YEAR
from tests.console.test_pages import PHONE, button, view_of

TICKS = """async ([axis, ...range]) => {
    const ticks = await import("/static/js/charts/ticks.js");
    const ends = range.map((end) => (typeof end == "string" ? +new Date(end) : end));
    return ticks[axis](...ends).map(({ label, date }) => [label, date].filter(Boolean).join("/"));
}"""
AXES = {
    # The clocks go forward in this night, and back in the next.
    ("timeTicks", "2026-03-28T22:30", "2026-03-29T10:00", 4): "00:00/29 Mar, 03:00, 06:00, 09:00",
    ("timeTicks", "2026-03-29T00:00", "2026-03-29T04:00", 3): "00:00/29 Mar, 01:00, 03:00, 04:00",
    (
        "timeTicks",
        "2026-10-24T11:00",
        "2026-10-26T01:00",
        4,
    ): "12:00/24 Oct, 00:00/25 Oct, 12:00, 00:00/26 Oct",
    ("timeTicks", "2026-12-16T00:00", "2027-01-06T00:00", 4): "21 Dec/2026, 28 Dec, 4 Jan/2027",
    ("timeTicks", "2026-02-10T00:00", "2027-02-01T00:00", 4): "Apr/2026, Jul, Oct, Jan/2027",
    ("timeTicks", "1961-06-01T00:00", "2010-06-01T00:00", 3): "1980, 2000",
    ("valueTicks", -0.25, 0.35, 4): "-0.2, 0, 0.2",
    ("valueTicks", 1013.21, 1013.49, 4): "1,013.3, 1,013.4",
    ("valueTicks", 0, 5e6, 3): "0, 2M, 4M",
}


@pytest.fixture
def phone(visit, town):
    page = visit(f"{town.url}/#/?site=s0", **PHONE, timezone_id="Europe/Berlin")
    expect(page.locator(".timeline .band")).to_be_attached()
    page.locator(".timeline .plot").evaluate("plot => plot.scrollIntoView({block: 'center'})")
    return page


def test_axes_have_round_local_times_and_round_values(phone):
    assert {axis: ", ".join(phone.evaluate(TICKS, list(axis))) for axis in AXES} == AXES


def test_a_tap_reads_a_value_out_and_a_swipe_chooses_a_period(phone):
    phone.locator(".timeline .plot").tap()
    expect(phone.locator(".timeline .tip")).to_contain_text(re.compile(r"CETReading 1\d"))
    expect(phone.locator(".map-card header")).to_contain_text("History: 2 Mar 2026")
    phone.locator(".timeline .plot").evaluate("plot => plot.scrollIntoView({block: 'center'})")
    box, finger = phone.locator(".timeline .plot").bounding_box(), phone.context.new_cdp_session(phone)
    for kind, places in (("Start", [100]), ("Move", [150]), ("Move", [200]), ("End", [])):
        points = [{"x": box["x"] + x, "y": box["y"] + 40} for x in places]
        finger.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    expect(phone.locator(".map-card header")).to_contain_text("peak in this period")
    assert "2026-03-02T14" < view_of(phone)["from"] < view_of(phone)["to"] < "2026-03-03T02"


def test_an_empty_period_leads_to_the_last_readings(visit, town, clock):
    clock.time += YEAR
    page = visit(town.url)
    expect(page.locator(".timeline")).to_contain_text("No readings in this period")
    button(page, "Show the last readings").click()
    expect(page.locator(".timeline .plot > svg")).to_have_accessible_name(re.compile(r"pm25 from \d"))
