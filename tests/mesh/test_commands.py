import json
import os
import signal
import subprocess
import sys
from urllib.request import urlopen

import pytest

from spotmesh.ingest.keys import KeyRing
from spotmesh.station.folder import create_station
from spotmesh_hil.trial import Trial, faults
from spotmesh_protocol import frames


def test_a_hundred_nodes_at_a_fifth_lost(cli):
    outcome = json.loads(cli("hil", "mesh", "--nodes", 100, "--loss", 0.2, "--minutes", 3, "--json").stdout)
    assert outcome["stored"] == outcome["sampled"] >= 1800
    assert outcome["duplicates"] == 0
    assert outcome["depth"] >= 6
    assert outcome["alarm_readings"] > 50
    assert outcome["share_within_30s"] >= 0.99
    assert outcome["bytes_per_sample"] <= outcome["radio_bytes_per_sample"] <= 15


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(("--loss", 20), "such as 0.2"), (("--minutes", "1e9"), "at most"), (("--fault", "relais"), "'relay'?")],
)
def test_bad_options_are_refused(cli, arguments, cause):
    assert cause in cli("hil", "mesh", *arguments, exit_code=2).stderr


def outcome_of(fault=None, seed=0):
    with Trial(25, 0.2, seed) as trial:
        if fault:
            faults.plan(trial, faults.FAULTS[fault], start=60, seconds=100)
        trial.run(3)
        return trial.outcome()


@pytest.mark.parametrize("fault", ["relay", "gateway", "partition", "station", "channel"])
def test_no_fault_loses_a_sample(fault):
    outcome = outcome_of(fault)
    assert (outcome["stored"], outcome["duplicates"]) == (outcome["sampled"], 0)
    assert outcome["worst_heal_seconds"] <= 5 if fault == "relay" else outcome["packets"] > 1000


def test_power_cuts_cost_no_more_than_the_stated_window():
    outcome = outcome_of("power")
    assert outcome["stored"] < outcome["sampled"]
    assert outcome["oldest_lost_to_a_cut_seconds"] <= 60
    assert (outcome["duplicates"], outcome["alarm_readings_lost"]) == (0, 0)


def test_the_same_seed_gives_the_same_run():
    assert outcome_of(seed=1) == outcome_of(seed=1) != outcome_of(seed=2)


def test_the_tally_would_notice_a_station_that_stored_twice(monkeypatch):
    monkeypatch.setattr("spotmesh.ingest.frames_ledger.Ledger.enter", lambda self, run: run)
    monkeypatch.setattr(frames, "unbundle", lambda data, once=frames.unbundle: once(data) * 2)
    outcome = outcome_of()
    assert outcome["duplicates"] >= outcome["sampled"]


def test_keys_are_listed_revoked_and_rotated(cli, tmp_path):
    create_station(tmp_path)
    with KeyRing(tmp_path) as ring:
        secret = [ring.enroll(site, [("pm25", 1)], {"interval_ms": 1000})["key"] for site in ("001", "pump")]
    assert "did you mean 'pump'?" in cli("keys", "revoke", tmp_path, "pumps", exit_code=2).stderr
    assert "waits for 1 node" in cli("keys", "revoke", tmp_path, "pump").stdout
    assert json.loads(cli("keys", "list", tmp_path, "--json").stdout) == {
        "rotation": "offered",
        "nodes": [
            {"site": "001", "node": 1, "state": "active", "pending": ["network key"]},
            {"site": "pump", "node": 2, "state": "revoked", "pending": []},
        ],
    }
    assert secret[0] not in cli("keys", "list", tmp_path).stdout
    cli("keys", "rotate", tmp_path / "nowhere", exit_code=2)


def test_the_demo_finds_its_plume_and_stops_cleanly(tmp_path):
    command = [sys.executable, "-m", "spotmesh", "demo", "--no-browser", "--json", "--duration", "240"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(tmp_path)}, **pipes) as demo:
        try:
            url = next(line for line in demo.stderr if "Console" in line).split()[3]
            next(line for line in demo.stderr if "HOTSPOT" in line)
            with urlopen(f"{url}/api/alarms") as response:
                assert b"hotspot" in response.read()
        finally:
            demo.send_signal(signal.SIGINT)
        output, errors = demo.communicate()
    outcome = json.loads(output)
    assert (demo.returncode, "Traceback" in errors, list(tmp_path.iterdir())) == (0, False, [])
    assert [alarm["kind"] for alarm in outcome["alarms"]] == ["hotspot"]
    assert outcome["highest"] < 0.75 * outcome["limit"]
    assert outcome["readings"] > 500
    assert outcome["rejected"] == 0
