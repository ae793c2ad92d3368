"""The console away from its defaults: behind sign-in, over a floor plan or tiles, and on a replay."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from playwright.sync_api import expect

from spotmesh.detection import replay
from spotmesh.network import Network
from spotmesh.station import Station
from spotmesh.station.folder import create_station
from spotmesh.web.replay import replay_console
from spotmesh.web.server import serve
from tests.console.town import MARKUP

PICTURE = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="20"><rect width="40" height="20"/></svg>'
)


def configure(folder, text):
    with (folder / "spotmesh.toml").open("a") as config:
        config.write(f"\n{text}\n")


def test_a_link_to_an_alarm_survives_signing_in(town_folder, clock, visit):
    configure(town_folder, '[http]\npublic_url = "https://station.example.org"')
    with serve(town_folder, port=0, live=False, clock=clock) as running:
        fault = next(case.alarm for case in running.station.alarms.open() if case.alarm.kind == "fault")
        page = visit(f"{running.url}/#/alarms/{fault.id}")
        page.get_by_label("Token").fill("a guess")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("not this station's token")
        page.get_by_label("Token").fill(running.token)
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text("Sensor fault (silent) at s48")


def test_sites_on_a_plane_sit_on_their_floor_plan_and_layer(tmp_path, visit):
    sites = Network(
        ("door", "middle", "boiler"), np.array([(0.0, 0.0), (20, 10), (40, 20)]), geographic=False
    )
    config = '[console]\nfloor_plan = "plan.svg"\nfloor_plan_bounds = [0, 0, 40, 20]\nlayer = "pipes.geojson"'
    folder = create_station(tmp_path / "plant", sites, config).path
    (folder / "plan.svg").write_text(PICTURE)
    (folder / "pipes.geojson").write_text(
        json.dumps({"type": "LineString", "coordinates": [[0, 0], [40, 0]]})
    )
    with serve(folder, port=0, live=False) as running:
        page = visit(running.url)
        page.wait_for_function("() => document.querySelector('.floor-plan')?.naturalWidth")
        expect(page.locator("path.backdrop")).to_be_attached()
        plan, pipe = (page.locator(part).bounding_box() for part in (".floor-plan", "path.backdrop"))
        assert abs(plan["width"] - 2 * plan["height"]) < 4
        assert abs(pipe["y"] - plan["y"] - plan["height"]) < 4
        page.mouse.click(plan["x"] + plan["width"], plan["y"])
        expect(page).to_have_url(re.compile("site=boiler"))


def test_tiles_come_from_the_server_that_is_named(town_folder, clock, visit):
    class Tiles(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "image/svg+xml")
            self.end_headers()
            self.wfile.write(PICTURE.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Tiles) as tiles:
        threading.Thread(target=tiles.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{tiles.server_port}/{{z}}/{{x}}/{{y}}.svg"
        configure(town_folder, f'[console]\ntiles = "{address}"\nattribution = "{MARKUP}"')
        with serve(town_folder, port=0, live=False, clock=clock) as running:
            page = visit(running.url)
            expect(page.locator(".leaflet-tile-loaded").first).to_be_attached()
            expect(page.locator(".leaflet-control-attribution")).to_have_text(MARKUP)
        tiles.shutdown()


def test_a_replay_opens_with_its_own_alarms_and_nothing_to_press(town_folder, clock, visit):
    with Station(town_folder, clock) as station:
        (readings,), settings = station.archive.readings(), station.settings
        network = station.network
    steps = []
    found = replay(readings, network, settings, on_step=steps.append)
    hotspot = next(alarm for alarm in found.alarms if alarm.kind == "hotspot")
    with replay_console(
        readings, network, settings, steps=steps, revisions=found.changes, status=found.status
    ) as running:
        page = visit(running.url)
        expect(page.locator("#clock")).to_have_text("Replay")
        page.locator(".lanes").get_by_role("link", name=re.compile("^Hotspot")).click()
        expect(page).to_have_url(re.compile(f"{hotspot.id}$"))
        expect(page.locator(".site-charts figure").first).to_be_visible()
        expect(page.get_by_role("button", name="Acknowledge")).to_be_hidden()
        expect(page.locator("#warnings")).to_be_empty()
    assert not running.station.folder.path.exists()
