import csv
import io
import json
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx
import numpy as np
import pytest
from typer.testing import CliRunner

from spotmesh.cli import app
from spotmesh.errors import InputError
from spotmesh.network import Network
from spotmesh.station.control import command
from spotmesh.station.folder import Folder
from spotmesh.units import iso
from spotmesh_hil.broker import wait_until

GRID = Network(
    tuple(f"{n:03}" for n in range(16))[::-1],
    np.array([[10 + n % 4 / 700, 50 + n // 4 / 1000] for n in range(16)]),
)


def spotmesh(*arguments, exit_code=0):
    """In this process, which spares each command its imports."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.stdout


def exported(folder, *arguments):
    spotmesh("export", folder, *arguments, "-o", path := folder.parent / "export.txt")
    return path.read_text()


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


@contextmanager
def running(folder):
    arguments = [sys.executable, "-m", "spotmesh", "run", folder, "--port", "0", "--mqtt-port", "0"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            yield process, process.stdout.readline().split()[-1]
        finally:
            process.kill()


def test_a_real_station_survives_a_kill_and_stops_cleanly(tmp_path, cli, website):
    (sites := tmp_path / "wells.csv").write_text("Sensor_ID;Latitude;Longitude\n001;50,1;10,2\n")
    spotmesh("init", folder := tmp_path / "station", "--sites", sites)
    with (folder / "spotmesh.toml").open("a") as config:
        config.write(f'[channels.pm25]\nlimit = 100\n[[notify]]\nurl = "json://{website.address}"\n')
    token, website.status = spotmesh("token", folder).strip(), 500
    row = {"time": iso(int(time.time())), "site": "001", "channel": "pm25", "value": 150}
    with running(folder) as (process, url):
        httpx.post(
            f"{url}/api/readings", json=[row], headers={"Authorization": f"Bearer {token}"}, timeout=200
        ).raise_for_status()
    website.status, website.requests = 200, []
    with running(folder) as (process, url):
        wait_until(lambda: website.requests, "the page that could not be sent before")
        assert not [path.name for path in (folder, *folder.iterdir()) if path.stat().st_mode & 0o077]
        process.send_signal(signal.SIGINT)
        said = process.stdout.read()
        assert (process.wait(), "Traceback" in said, token in said) == (0, False, False)
    (stored,) = table(cli("export", folder, "readings").stdout)
    assert [stored[name] for name in ("time", "site", "value", "lat", "lon")] == [
        row["time"],
        "001",
        "150.0",
        "50.1",
        "10.2",
    ]
    assert json.loads(spotmesh("status", folder, "--json", exit_code=1))["unsent"] == {}


def test_replaying_an_export_gives_the_live_alarms(bench):
    rig, random = bench(network=GRID), np.random.default_rng(3)
    for step in range(230):
        values = random.normal(20, 1, 16) + 12 * (180 < step < 195) * np.isin(np.arange(16), [0, 1, 4, 5])
        rows = [rig.row(site, round(value, 1)) for site, value in zip(GRID.sites, values, strict=True)]
        rows = [row for row in rows if random.random() > 0.03 and not (row["site"] == "003" and step > 100)]
        odd = {
            60: [rig.row("007", 150, time=rig.now - 3000.5)],
            90: [rig.row("stranger", 500), rig.row("008", 20, time=5)],
        }
        for part in (rows[:9], odd.get(step, []) + rows[9:]):
            rig.wait(10 * random.random())
            rig.push(*part)
        rig.wait(60 - rig.now % 60)
        if step == 120:
            list(rig.station.store.seal())
    folder = rig.folder
    spotmesh("export", folder.path, "readings", "-o", export := folder.path.parent / "readings.csv")
    replayed = json.loads(
        spotmesh("replay", export, "--sites", folder.sites_file, "--config", folder.config, "--json")
    )

    def gist(alarms):
        return sorted(
            [str(one[name]) for name in ("id", "kind", "opened", "cleared", "sites", "late")]
            for one in alarms
        )

    lived = [case.as_json() for case in rig.station.archive.cases() if case.alarm.sites]
    assert {"hotspot", "rule", "fault"} <= {alarm["kind"] for alarm in lived}
    assert gist(replayed["alarms"]) == gist(lived)


def test_exports_keep_names_as_text_and_can_be_narrowed(bench):
    rig, name = bench(), '=cmd("a,b")'
    rig.push(rig.row(name, 150, lat=50, lon=10), rig.row("b", -1.5, time=rig.now - 60))
    path = rig.folder.path
    assert [(row["site"], row["value"]) for row in table(exported(path, "readings"))] == [
        ("b", "-1.5"),
        (f"'{name}", "150.0"),
    ]
    assert table(exported(path, "alarms"))[0]["sites"] == f"'{name}"
    assert (
        len(table(exported(path, "readings", "--site", "b")))
        == len(table(exported(path, "readings", "--since", iso(rig.now))))
        == 1
    )
    readings, alarms = (
        json.loads(exported(path, what, "--format", "geojson"))["features"] for what in ("readings", "alarms")
    )
    assert [feature["geometry"] for feature in readings] == [None, {"type": "Point", "coordinates": [10, 50]}]
    assert (readings[1]["properties"]["site"], alarms[0]["geometry"]["coordinates"]) == (name, [[10, 50]])
    with pytest.raises(InputError, match="own files"):
        spotmesh("export", path, "readings", "-o", rig.folder.database)


@pytest.mark.parametrize("while_running", [False, True])
def test_an_import_teaches_raises_nothing_and_is_stored_once(tmp_path, live, while_running):
    folder = live()[0].station.folder.path if while_running else tmp_path / "station"
    if not while_running:
        spotmesh("init", folder)
    values = np.random.default_rng(0).normal(150, 1, (100, 16)).round(1)
    lines = [
        f"{iso(1.7e9 + 60 * step)},{site},{value}"
        for step, row in enumerate(values)
        for site, value in zip(GRID.sites, row, strict=True)
    ]
    (history := tmp_path / "history.csv").write_text(
        "\n".join(["time,site,pm25", *lines, "2099-01-01,000,1"])
    )
    first, second = (json.loads(spotmesh("import", folder, history, "--json")) for _ in range(2))
    assert (first["stored"], first["causes"], second["stored"], second["duplicates"]) == (
        1600,
        {"impossible time": 1},
        0,
        1600,
    )
    status, said = command(Folder(folder), "status"), spotmesh("import", folder, history)
    assert "16 sites, on the channels: pm25.\n" in said
    assert status["learning"]["summary"] in said
    assert (status["learning"]["learning"] > 0, status["sites"], status["alarms"]) == (True, 16, [])


def test_operating_a_running_station_and_its_backup(live, tmp_path, website):
    station, client = live(f'[[notify]]\nurl = "json://{website.address}"\nkinds = ["hotspot"]\n', GRID)
    folder = station.station.folder.path
    client.post(
        "/api/readings",
        json=[
            {"site": site, "channel": "pm25", "value": value} for site, value in (("001", 150), ("new", 1))
        ],
    )
    assert "Running at" in spotmesh("status", folder)
    assert "new" in spotmesh("adopt", folder)
    spotmesh("adopt", folder, "new", "--at", "50.5,10.5")
    assert station.station.network.points_of(["new"]) == [[10.5, 50.5]]
    (alarm,) = json.loads(spotmesh("alarms", folder, "--json"))["alarms"]
    spotmesh("alarms", "ack", folder, alarm["id"], "--note", "on my way")
    spotmesh("alarms", "silence", folder, "2h", "--site", "001")
    assert spotmesh("notify", folder) == "json: sent\n"
    assert "WRONG" not in spotmesh("doctor", folder)
    with pytest.raises(InputError, match="stop the station"):
        spotmesh("token", folder, "--renew")
    spotmesh("backup", folder, copy := tmp_path / "copy")
    assert exported(copy, "readings") == exported(folder, "readings")
    spotmesh("alarms", "note", copy, alarm["id"], "restored")
    trail = json.loads(spotmesh("alarms", "show", copy, alarm["id"], "--json"))["audit"]
    assert [entry["action"] for entry in trail] == ["opened", "acknowledged", "silenced", "note"]
    assert spotmesh("token", copy) == spotmesh("token", folder) != spotmesh("token", copy, "--renew")


def test_a_backup_holds_what_the_settings_name_in_subfolders(bench, tmp_path):
    folder = bench('[console]\nlayer = "maps/pipes.geojson"\n[[poll]]\nfolder = "incoming"\n').folder.path
    for name in ("maps/pipes.geojson", "incoming/old.csv"):
        (folder / name).parent.mkdir()
        (folder / name).write_text(name)
    spotmesh("backup", folder, copy := tmp_path / "copy")
    assert (copy / "maps/pipes.geojson").read_text() == "maps/pipes.geojson"
    assert list((copy / "incoming").iterdir()) == []


def test_doctor_says_what_is_wrong_and_what_to_do(tmp_path):
    spotmesh("init", folder := tmp_path / "station")
    with pytest.raises(InputError, match="a station already"):
        spotmesh("init", folder)
    (folder / "spotmesh.toml").write_text("[http]\nport = 0\n\n[mqtt]\nprot = 0\n")
    assert "line 5: mqtt.prot is not a setting: did you mean 'port'?" in spotmesh(
        "doctor", folder, exit_code=1
    )
    (folder / "spotmesh.toml").write_text(
        '[http]\nport = 0\n[mqtt]\nport = 0\n[[notify]]\nurl = "nope://hunter2"\n'
    )
    (folder / "secrets.json").chmod(0o644)
    with (folder / "spotmesh.db").open("r+b") as database:
        database.seek(4096)
        database.write(b"\xff" * 8192)
    said = spotmesh("doctor", folder, exit_code=1)
    assert [line.split()[1] for line in said.splitlines() if line.startswith("WRONG")] == [
        "secrets",
        "database",
        "notifications",
    ]
    assert ("chmod 600" in said, "hunter2" in said) == (True, False)


def test_doctor_finds_valid_settings_that_can_never_work(bench):
    rig = bench('[http]\nport = 0\n[mqtt]\nport = 0\n[console]\nlayer = "pipes.geojson"\n')
    rig.push(rig.row("a", 150, channel="PM2.5"))
    rig.station.close()
    said = spotmesh("doctor", rig.folder.path, exit_code=1)
    assert "pipes.geojson cannot be read" in said
    assert re.search(r"pm25 has a limit, but no reading .* did you mean 'PM2.5'", said)


def test_every_example_in_a_new_config_is_valid(tmp_path):
    spotmesh("init", tmp_path)
    folder = Folder(tmp_path)
    folder.config.write_text(re.sub(r"(?m)^# (?=\[|(?!host)\w+ = )", "", folder.config.read_text()))
    assert folder.settings().devices[0].preset == "tasmota"


def test_init_keeps_the_users_own_table_of_sites(tmp_path):
    (sites := tmp_path / "sites.csv").write_text(text := "site,x,y,owner\na,1,2,kim\n")
    spotmesh("init", tmp_path, "--sites", sites)
    assert (tmp_path / "sites.csv.original").read_text() == text
    assert Folder(tmp_path).network().xy.tolist() == [[1, 2]]
