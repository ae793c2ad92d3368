import json

import pandas as pd
import pytest

from spotmesh.errors import InputError
from spotmesh.files import read_readings
from spotmesh.flashing import flash
from spotmesh.settings import Settings
from spotmesh.station import Station
from spotmesh_hil.broker import wait_until
from spotmesh_hil.replay import replay_on_boards, script

LIMIT = Settings.model_validate({"channels": {"level": {"limit": 25.2}}})


def essence(alarms):
    return sorted((a["kind"], a["opened"], a["cleared"] or "", sorted(a["sites"])) for a in alarms)


def recording(first="2026-03-01"):
    times = pd.date_range(first, periods=4, freq="min").astype(str)
    return read_readings(pd.DataFrame({"time": times, "site": "001", "level": [3, 25.4, 4, 3]}))


def test_a_slice_of_aberdeen_gives_the_alarms_of_a_plain_replay(cli, shared_data, tmp_path):
    folder = shared_data / "recordings" / "aberdeen_sds011"
    rows = pd.read_csv(folder / "readings.csv.gz", dtype=str)
    rows = rows[
        rows.time.str.startswith("2019-04-16") & rows.site.isin(["5331", "7789", "8554", "22549", "22691"])
    ]
    rows.to_csv(tmp_path / "slice.csv", index=False)
    (tmp_path / "c.toml").write_text("[channels.pm25]\nlimit = 25\n")
    given = (
        tmp_path / "slice.csv",
        "--sites",
        folder / "sites.csv",
        "--config",
        tmp_path / "c.toml",
        "--step",
        "10min",
    )
    plain, rig = (
        json.loads(cli(*command, *given, "--json").stdout) for command in (["replay"], ["hil", "replay"])
    )
    assert (rig["readings"], rig["boards"], rig["equal"]) == (len(rows), 5, True)
    assert essence(rig["alarms"]) == essence(plain["alarms"])
    assert len({alarm["kind"] for alarm in rig["alarms"]}) >= 2


def test_an_export_replays_as_it_is_with_its_late_and_restamped_readings(cli, make_station, tmp_path):
    folder, start = make_station('[detection]\nstep = "1min"\n[channels.level]\nlimit = 80\n'), 1_790_000_000
    now = start

    def row(site, time, value, channel="level"):
        return {"site": site, "time": time, "channel": channel, "value": value}

    with Station(folder, lambda: now, durable=False) as station:
        for minute in range(90):
            now = start + 60 * minute + 2.25
            rows = [row("001", now - 2, 10 + minute % 7 / 100), row("001", now - 2, -minute / 8, "frost")]
            rows.append(row("002", "1970-01-01T00:00:00Z" if minute == 20 else now - 1, 11 + minute % 5))
            if minute == 80:
                rows += [row("003", start + 60 * old, 95 if old == 5 else 9 + old % 3) for old in range(80)]
            station.push(rows)
            station.tick(flush=True)
        live = [case.alarm for case in station.archive.cases() if case.alarm.kind == "rule"]
    (tmp_path / "export.csv").write_text(cli("export", folder, "readings").stdout)
    rig = json.loads(
        cli("hil", "replay", tmp_path / "export.csv", "--config", folder / "spotmesh.toml", "--json").stdout
    )
    assert (rig["readings"], rig["equal"]) == (350, True)
    rules = [alarm for alarm in rig["alarms"] if alarm["kind"] == "rule"]
    assert [(alarm["sites"], alarm["late"]) for alarm in rules] == [(["003"], True)]
    assert [alarm["opened"] for alarm in rules] == [alarm.as_json()["opened"] for alarm in live]


def test_a_board_lent_to_a_replay_goes_back_to_its_own_work(make_station, make_board, run_on):
    station, board, given = make_station(), make_board(), recording()
    flash(station, "002", board.device)
    outcome = replay_on_boards(given.readings, given.network, LIMIT, [board.device])
    assert (outcome.equal, [alarm.kind for alarm in outcome.alarms]) == (True, ["rule"])
    assert b"played 4" in board.log
    wait_until(lambda: b"first reading" in board.log.rpartition(b"~")[2], "the node to start again")
    assert run_on(board, "import os; print(*os.listdir())") == "data lib main.py spotmesh.json"


def test_boards_that_alter_readings_fail_the_comparison(monkeypatch):
    monkeypatch.setattr(script, "MOST_DECIMALS", 0)
    given = recording()
    outcome = replay_on_boards(given.readings, given.network, LIMIT)
    assert (outcome.equal, [alarm.kind for alarm in outcome.missing]) == (False, ["rule"])


def test_a_recording_older_than_any_live_clock_is_refused():
    given = recording("1995-03-01")
    with pytest.raises(InputError, match="before 2001"):
        replay_on_boards(given.readings, given.network, LIMIT)
