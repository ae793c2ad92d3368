"""The console in Chromium. `visit` fails any test whose page leaves the machine or runs a stray script."""

import re
from urllib.parse import parse_qs, quote

from playwright.sync_api import expect

from spotmesh.station.folder import create_station
from spotmesh.web.server import serve
from tests.console.town import MARKUP, SILENT, STEP, Clock, reading, send

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


def view_of(page):
    return {key: value for key, (value,) in parse_qs(page.url.partition("?")[2]).items()}


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_a_notification_link_on_a_phone_says_what_and_where_and_is_acknowledged(visit, town, hotspot):
    page = visit(
        f"{town.url}/#/alarms/{hotspot.id}", **PHONE, timezone_id="Asia/Kolkata", color_scheme="dark"
    )
    expect(page.locator("h1")).to_contain_text("Hotspot of pm25")
    expect(page.locator(".reason")).to_contain_text(re.compile(r"since 3 Mar 2026, 1\d:\d0 GMT\+5:30"))
    expect(page.locator(".facts")).to_contain_text(hotspot.evidence[0].site)
    expect(page.locator(".facts")).to_contain_text("GMT+5:30")
    expect(button(page, "Acknowledge")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate("document.documentElement.dataset.theme") == "dark"

    button(page, "Acknowledge").click()
    page.get_by_label("Token").fill("a guess")
    button(page, "Sign in").click()
    expect(page.get_by_role("dialog")).to_contain_text("not this station's token")
    assert town.station.alarms.get(hotspot.id).state == "open"
    page.get_by_label("Token").fill(town.token)
    button(page, "Sign in").click()
    expect(page.locator(".verdict .pill", has_text="Acknowledged")).to_be_visible()
    assert town.station.alarms.get(hotspot.id).state == "acknowledged"


def test_users_text_stays_text_on_every_page(visit, town, hotspot, clock):
    send(town.station, [reading(f"new {MARKUP}", 1, clock.time), reading(MARKUP, MARKUP, clock.time)])
    page = visit(town.sign_in_url)
    page.goto(f"{town.url}/#/alarms/{hotspot.id}?site={quote(MARKUP)}")
    expect(page.locator("figcaption a").first).to_have_text(MARKUP)
    page.get_by_label("Note").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator(".log p").first).to_have_text(MARKUP)
    button(page, "Silence").click()
    page.get_by_label("Reason").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator(".verdict .pill", has_text="Silenced")).to_be_visible()

    page.locator("figcaption a").first.click()
    expect(page.locator(".timeline h2")).to_contain_text(MARKUP)
    page.locator(".timeline .plot").hover()
    expect(page.locator(".timeline .tip")).to_contain_text("<b>ug</b>/m3")
    page.locator(".map").hover()
    expect(page.locator(".tip strong")).to_have_text(MARKUP)
    assert page.locator("main img").count() == 0

    for address, name in (("alarms", MARKUP), ("fleet", f"new {MARKUP}"), ("fleet?find=img", MARKUP)):
        page.goto(f"{town.url}/#/{address}")
        expect(page.get_by_role("cell", name=name, exact=True).first).to_be_visible()
        assert page.locator("main img").count() == 0


def test_the_views_filter_one_another_and_the_url_holds_the_view(visit, town):
    page = visit(town.url)
    expect(page.locator(".timeline h2")).to_contain_text("Whole network")
    expect(page.locator(".map-card .key")).to_contain_text("membership")
    page.get_by_label("Find a site").fill("harb")
    page.keyboard.press("Enter")
    expect(page.locator(".timeline h2")).to_contain_text("Harbour")
    assert view_of(page) == {"site": "s0"}

    with page.expect_request(re.compile(r"/api/map\?.*at=2026-03-02T09")):
        page.get_by_role("button", name=re.compile("^Mon 09:00")).click()
    expect(page.locator(".map-card header")).to_contain_text("History: 2 Mar 2026, 09:")
    expect(page.locator(".map-card .key")).not_to_contain_text("membership")
    assert (view_of(page)["from"], view_of(page)["to"]) == ("2026-03-02T06:00:00Z", "2026-03-02T13:00:00Z")

    page.reload()
    expect(page.locator(".timeline h2")).to_contain_text("Harbour")
    expect(page.get_by_role("button", name=re.compile("^Mon 14:00"))).to_have_attribute(
        "aria-disabled", "true"
    )
    area = page.locator(".timeline .track").bounding_box()
    page.mouse.move(area["x"] + area["width"] * 0.5, area["y"] + 60)
    page.mouse.down()
    page.mouse.move(area["x"] + area["width"] * 0.9, area["y"] + 60, steps=3)
    page.mouse.up()
    expect(page.locator(".map-card header")).to_contain_text("peak in this period")
    assert view_of(page)["from"].startswith("2026-03-02T09:")
    assert view_of(page)["to"].startswith("2026-03-02T12:")

    page.go_back()
    expect(page.locator(".timeline .when").first).to_have_text("06:00")
    page.get_by_label("Time shown on the map").press("Home")
    expect(page.locator(".map-card header")).to_contain_text("06:00")
    button(page, "Play history back").press("Enter")
    expect(page.locator(".map-card header")).not_to_contain_text("06:00")


def test_news_arrives_live_and_leaves_what_is_being_typed(visit, town, hotspot, clock):
    page = visit(f"{town.url}/#/alarms/{hotspot.id}")
    page.get_by_label("Note").fill("half a thou")
    clock.time += 5
    send(town.station, [reading(MARKUP, 140, clock.time)])
    expect(page.get_by_role("link", name=re.compile("^Limit rule on pm25"))).to_be_visible()
    expect(page.get_by_label("Note")).to_be_focused()
    expect(page.get_by_label("Note")).to_have_value("half a thou")

    # The alarm clears while its button is held down, and "Mark real" takes that place.
    button(page, "Acknowledge").hover()
    page.mouse.down()
    town.station.mark(hotspot.id, "test", "false")
    expect(button(page, "Acknowledge")).to_be_hidden()
    page.evaluate("addEventListener('click', ({target}) => (window.pressed = !!target.closest('button')))")
    page.mouse.up()
    assert not page.evaluate("window.pressed")


def test_stale_data_and_a_lost_station_never_look_calm(visit, tmp_path):
    folder, clock = create_station(tmp_path / "new", config='[detection]\nstep = "10min"'), Clock(1.8e9)
    with serve(folder.path, port=0, live=False, clock=clock) as running:
        page = visit(running.url)
        expect(page.locator("main")).to_contain_text("Waiting for the first reading")
        send(running.station, [reading("a", 1, clock.time)])
        expect(page.locator(".all-quiet")).to_be_visible()

        clock.time += 4 * STEP
        running.station.tick(flush=True)
        expect(page.locator("#warnings")).to_contain_text("No fresh readings")
        expect(page.locator(".all-quiet")).to_be_hidden()
        send(running.station, [reading("a", 1, clock.time)])
        expect(page.locator("#warnings")).to_be_empty()

    expect(page.locator("#warnings")).to_contain_text("No contact with the station")
    expect(page).to_have_title(re.compile("^NO CONTACT"))
    expect(page.locator(".all-quiet")).to_be_hidden()
    with serve(folder.path, port=int(running.url.rpartition(":")[2]), live=False, clock=clock):
        expect(page.locator("#clock")).to_contain_text("Live")


def test_the_fleet_page_adopts_a_site_and_changes_a_nodes_thresholds(visit, town, clock):
    station = town.station
    station.ring.enroll("s1", channels=[("pm25", 1)], sampling=station.settings.sampling("s1"))
    send(station, [reading("newcomer", 11, clock.time)])
    page = visit(town.sign_in_url)
    page.get_by_role("link", name="Fleet").click()
    expect(page.locator("tbody").last.locator("tr").first).to_contain_text(f"{SILENT}Silent")

    button(page, "Adopt").click()
    page.get_by_label("Latitude").fill("57.2")
    page.get_by_label("Longitude").fill("-2.05")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_be_hidden()
    page.get_by_label("Filter sites").fill("new")
    expect(page.get_by_role("link", name="newcomer")).to_be_visible()
    assert station.network.coordinates[station.network.index["newcomer"]].tolist() == [-2.05, 57.2]

    page.get_by_label("Filter sites").fill("s1")
    button(page, "Change thresholds of s1").click()
    page.get_by_label("pm25 above").fill("40")
    page.keyboard.press("Enter")
    expect(page.locator("tbody").last).to_contain_text("pm25 > 40Sending")
    assert station.ring.pending("s1") == ["settings"]

    page.get_by_role("link", name="Detector").click()
    expect(page.locator("main")).to_contain_text(station.detector.status().summary)
    expect(page.locator("main")).to_contain_text("one false alarm in 7 days")
