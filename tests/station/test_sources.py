import json
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spotmesh.errors import InputError
from spotmesh.ingest import roster
from spotmesh.network import Network
from spotmesh.records import Flag
from spotmesh.units import HOUR, YEAR

LISTED = Network(("a", "b"), np.array([[10.0, 50.0], [10.001, 50.0]]))
PRESETS = "".join(
    f'[[devices]]\npreset = "{name}"\nadopt = true\n' for name in ("tasmota", "esphome", "zigbee2mqtt")
)
TWICE = '[[rules]]\nchannel = "pm25"\ntiers = [[1, 1.0]]\nrepeats = 2\n'


def local(time):
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%S")


def hear(rig, topic, payload, retained=False):
    rig.station.receive_message(
        topic, (payload if isinstance(payload, str) else json.dumps(payload)).encode(), retained
    )
    rig.wait(0)


@pytest.mark.parametrize("offset", [None, 5 * YEAR])
def test_an_impossible_time_is_kept_under_its_arrival_and_a_retry_adds_nothing(bench, offset):
    rig = bench()
    row = rig.row("a", 5, time=rig.now + offset if offset else "1970-01-01T00:02:03Z")
    assert rig.push(row).stored == 1
    assert rig.stored() == [("a", "pm25", pytest.approx(rig.now, abs=1), 5, Flag.RESTAMPED)]
    rig.wait(5)
    assert rig.push(row, rig.row("b", 150)).duplicates == 1
    assert [case.alarm.late for case in rig.alarms()] == [False]


def test_a_push_loses_only_its_bad_rows_and_counts_them_by_cause(bench):
    rig = bench()
    bad = [
        rig.row("a", None),
        rig.row("a", True),
        rig.row("a\n", 1, time="soon"),
        rig.row("a\0", 1),
        rig.row("\ud800", 1),
        {"site": "a"},
        7,
    ]
    receipt = rig.push(*bad, rig.row("001", "2.5"), rig.row("001", 2.5), rig.row(7, 1, time=rig.now * 1000))
    assert receipt.rejected == {
        "not a number": 2,
        "unreadable time": 1,
        "unusable name": 2,
        "no channel": 1,
        "not an object": 1,
    }
    assert receipt.rejected == rig.station.rejects.counts
    assert rig.stored() == [("001", "pm25", rig.now, 2.5, 0), ("7", "pm25", rig.now, 1, 0)]


def test_a_pushed_time_with_no_zone_is_in_the_stations_zone(bench):
    rig = bench('[station]\ntimezone = "America/Denver"\n')
    rig.push(rig.row("a", 1, time=local(rig.now - 7 * HOUR)))
    assert rig.stored()[0][2] == rig.now


@pytest.mark.parametrize(
    "stamp", ["20270115", "202701150000", "20270115000000", *(1_799_971_200 * 1000**n for n in range(4))]
)
def test_a_pushed_time_in_digits_alone_keeps_its_meaning(bench, stamp):
    rig = bench()
    rig.push(rig.row("a", 1, time=stamp))
    assert rig.stored() == [("a", "pm25", datetime(2027, 1, 15, tzinfo=UTC).timestamp(), 1, 0)]


def test_a_fix_at_null_island_leaves_the_site_where_it_was(bench):
    rig = bench(network=LISTED)
    for lat, lon in ((0, 0), (0.0001, -0.0002), (95, 10), (51, 11), (0, 0)):
        rig.wait(60)
        rig.push(rig.row("a", 1, lat=lat, lon=lon))
    rig.push(rig.row("a", 2, time=rig.now - HOUR, lat=40, lon=9))
    rig.crash()
    assert next(rig.station.archive.readings()).position.tolist() == [[10, 50]] * 3 + [[11, 51]] * 2 + [
        [9, 40]
    ]
    assert rig.station.network.points_of(["a"]) == [[11, 51]]


def test_unknown_sites_wait_in_a_bounded_list_until_adopted(bench, monkeypatch):
    monkeypatch.setattr(roster, "MOST_WAITING", 2)
    rig = bench(network=LISTED)
    receipt = rig.push(*(rig.row(site, 150 if site == "x" else 5) for site in "xyz"))
    assert (receipt.waiting, receipt.rejected, rig.alarms()) == (2, {"too many unknown sites": 1}, [])
    rig.crash()
    rig.wait(1)
    assert "passed its limit at x" in rig.alarms("fault")[0].alarm.summary
    with pytest.raises(InputError, match="no site 'q' waits"):
        rig.station.adopt("q", "kim")
    rig.station.adopt("x", "kim", (10.002, 50))
    rig.wait(60)
    rig.push(rig.row("x", 150))
    assert [case.alarm.sites for case in rig.alarms()] == [("x",)]
    assert [entry["site"] for entry in rig.station.waiting()] == ["y"]
    assert rig.station.problems() == []
    assert [flags for *_, flags in rig.stored()] == [Flag.UNWATCHED, Flag.UNWATCHED, 0]


@pytest.mark.parametrize("zone", [-7 * HOUR, 5.75 * HOUR])
def test_tasmota_in_local_time_with_a_nan_loses_only_that_field(bench, zone):
    rig = bench(PRESETS)
    chips = '"DHT11": {"Temperature": nan, "Humidity": 40}, "SDS0X1": {"PM2.5": 150}, "Note": "nan"'
    hear(rig, "tele/shed/SENSOR", f'{{"Time": "{local(rig.now + zone - 2)}", {chips}, "TempUnit": "C"}}')
    assert rig.stored() == [("shed", "humidity", rig.now - 2, 40, 0), ("shed", "pm25", rig.now - 2, 150, 0)]
    assert rig.station.rejects.counts == {"not a number": 1}
    assert [case.alarm.late for case in rig.alarms()] == [False]


def test_tasmota_tells_two_chips_apart_and_gives_celsius(bench):
    rig = bench(PRESETS)
    hear(
        rig,
        "tele/shed/SENSOR",
        {"DS18B20": {"Id": "01", "Temperature": 212}, "BME280": {"Temperature": 32}, "TempUnit": "F"},
    )
    assert {channel: value for _, channel, _, value, _ in rig.stored()} == {
        "ds18b20_temperature": 100,
        "bme280_temperature": 0,
    }


def test_a_retained_esphome_value_neither_alarms_nor_proves_life(bench):
    rig = bench(PRESETS)
    hear(rig, "porch/sensor/pm25/state", "150", retained=True)
    assert (rig.alarms(), rig.station.latest()) == ([], [])
    for payload in ("nan", "None", "", "150"):
        rig.wait(1)
        hear(rig, "porch/sensor/pm25/state", payload)
    assert [flags for *_, flags in rig.stored()] == [Flag.CACHED, 0]
    assert (len(rig.alarms()), rig.station.rejects.counts) == (1, {"not a number": 2})


@pytest.mark.parametrize("stamped", [False, True])
def test_a_value_that_zigbee2mqtt_republishes_is_no_second_confirmation(bench, stamped):
    rig = bench(PRESETS + TWICE)
    for pm25, humidity, alarms in ((150, 40, 0), (150, 41, 0), (151, 41, 1)):
        rig.wait(30)
        seen = {"last_seen": rig.now * 1000} if stamped else {}
        hear(
            rig,
            "zigbee2mqtt/hall/air",
            {"pm25": pm25, "humidity": humidity, "linkquality": 90, "on": True} | seen,
        )
        assert len(rig.alarms()) == alarms
    assert {(site, channel) for site, channel, *_ in rig.stored()} == {
        ("hall/air", "pm25"),
        ("hall/air", "humidity"),
    }


def test_zigbee2mqtts_own_topics_are_skipped(bench):
    rig = bench(PRESETS)
    for name in ("bridge/info", "hall/set", "hall/set/level", "hall/get", "hall/availability", "settee"):
        hear(rig, f"zigbee2mqtt/{name}", {"pm25": 5})
    assert [site for site, *_ in rig.stored()] == ["settee"]


def test_a_mapping_picks_and_renames_fields_and_its_sites_wait(bench):
    rig = bench('[[devices]]\ntopic = "farm/+/{site}"\nchannels = {"air.dust" = "pm25"}\n')
    hear(rig, "farm/north/007", {"air": {"dust": "150", "other": 1}, "time": rig.now - 5})
    assert rig.stored() == [("007", "pm25", rig.now - 5, 150, Flag.UNWATCHED)]
    assert rig.station.devices[0].subscription == "farm/+/+"


def test_no_message_or_row_stops_the_station(bench):
    rig = bench(PRESETS + '[[devices]]\ntopic = "any"\n')
    keys = st.sampled_from(["time", "Time", "site", "channel", "value", "lat", "lon", "TempUnit", "pm25"])
    leaves = (
        st.none()
        | st.booleans()
        | st.floats()
        | st.integers()
        | st.text(max_size=5)
        | st.datetimes().map(str)
    )
    values = st.recursive(
        leaves, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner), max_leaves=6
    )

    @given(st.dictionaries(keys, values), st.binary(max_size=20))
    def check(fields, junk):
        for topic in ("tele/a/SENSOR", "a/sensor/b/state", "zigbee2mqtt/a", "any"):
            for payload in (json.dumps(fields).encode(), junk, b"{" + junk, b'{"a":' * 3000):
                rig.station.receive_message(topic, payload)
        receipt = rig.push(fields, rig.row("a", 1) | fields)
        assert receipt.stored + receipt.duplicates + receipt.rejected.total() == 2
        assert rig.station.healthy()

    check()
