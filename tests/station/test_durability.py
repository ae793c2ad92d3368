import numpy as np
import pytest

from benchmarks.station_nodes import acknowledged, enroll
from spotmesh.errors import InputError
from spotmesh.station import Station
from spotmesh.station.inbox import NotStored
from spotmesh.store import writer
from spotmesh.units import DAY
from spotmesh_protocol import frames

PAGED = '[[notify]]\nurl = "json://127.0.0.1:9"\n'


def send(rig, bundle, flush=True):
    rig.station.receive_frame(bundle, "gateway")
    return [tag for _, answer in rig.station.tick(flush) for tag in acknowledged(answer)]


def test_a_frame_is_acknowledged_only_by_the_commit_that_stores_it(bench):
    rig = bench()
    (node,) = enroll(rig.folder, ["a"])
    rig.wait(0)
    bundle = node.bundle((rig.now, [120, 2150, 400]))
    assert (send(rig, bundle, flush=False), rig.stored()) == ([], [])
    rig.now += 1
    ((link, answer),) = rig.station.tick()
    assert (link, acknowledged(answer)) == ("gateway", [frames.tag_of(bundle)])
    assert [value for _, _, _, value, _ in rig.stored()] == [12, 21.5, 40]
    assert next(rig.station.archive.readings()).position.tolist() == [[10, 50]] * 3


def test_two_gateways_and_a_restart_make_no_second_reading(bench):
    rig = bench()
    bundle = enroll(rig.folder, ["a"])[0].bundle((rig.now, [120, 2150, 400]))
    rig.station.receive_frame(bundle, "other gateway")
    assert len(send(rig, bundle)) == 2
    rig.crash()
    assert len(send(rig, bundle)) == 1
    assert len(rig.stored()) == 3


def test_a_frame_lost_before_its_commit_is_stored_when_sent_again(bench):
    rig = bench()
    bundle = enroll(rig.folder, ["a"])[0].bundle((rig.now, [120, 2150, 400]))
    rig.wait(0)
    assert not send(rig, bundle, flush=False)
    rig.crash()
    assert send(rig, bundle)
    assert len(rig.stored()) == 3


def test_bad_frames_are_counted_and_stop_nothing(bench):
    rig = bench()
    bundle = enroll(rig.folder, ["a"])[0].bundle((rig.now, [120, 2150, 400]))
    for bad in (b"", b"\xff" * 40, bundle[:-1] + bytes([bundle[-1] ^ 1]), bytes(5000)):
        assert not send(rig, bad)
    assert rig.station.rejects.counts == {"malformed": 2, "bad signature": 1, "too large": 1}
    assert send(rig, bundle)


def test_a_crash_keeps_alarms_acknowledgements_and_unsent_pages_and_pages_nobody_twice(bench):
    rig = bench(PAGED)
    rig.push(rig.row("a", 150))
    (case,) = rig.alarms()
    rig.crash()
    assert rig.pages() == [("opened", "rule")]
    rig.station.acknowledge(case.alarm.id, "kim", "on my way")
    rig.crash()
    rig.wait(30)
    rig.push(rig.row("a", 160))
    assert [(one.alarm.id, one.state) for one in rig.alarms()] == [(case.alarm.id, "acknowledged")]
    assert rig.pages() == []


def test_crashes_change_neither_learning_nor_alarms(bench):
    rigs, noise = (bench(), bench()), np.random.default_rng(1).normal(20, 1, (200, 16))
    noise[170:185, :4] += 12
    for step, values in enumerate(noise.round(1).tolist()):
        for rig in rigs:
            rig.wait(60)
            rig.push(
                *(
                    rig.row(f"s{n}", v, lat=50 + n // 4 / 1000, lon=10 + n % 4 / 1000)
                    for n, v in enumerate(values)
                )
            )
        if step in (40, 120):
            list(rigs[1].station.store.seal())
        if step == 100:
            rigs[1].station.close()
            rigs[1].open()
        if step in (50, 130, 175):
            rigs[1].crash()
    calm, crashed = ([case.alarm for case in rig.station.archive.cases()] for rig in rigs)
    assert "hotspot" in [alarm.kind for alarm in calm]
    assert [(one.id, one.sites, one.cleared) for one in crashed] == [
        (one.id, one.sites, one.cleared) for one in calm
    ]
    assert rigs[0].station.status()["learning"] == rigs[1].station.status()["learning"]


def test_a_restart_after_an_hour_is_no_storm(bench):
    rig = bench(PAGED + 'severity = "info"\n')
    for _ in range(10):
        rig.wait(60)
        rig.push(*(rig.row(f"s{number}", 20 + rig.now % 7) for number in range(30)))
    rig.now += 3600
    rig.crash()
    rig.wait(1)
    assert len(rig.pages()) <= 1


@pytest.mark.parametrize("room", [1000, 1])
def test_a_full_disk_alarms_says_so_and_acknowledges_nothing(bench, monkeypatch, room):
    monkeypatch.setattr(writer, "MOST_HELD", room)
    rig = bench(PAGED)
    (node,) = enroll(rig.folder, ["a"])
    calm, high = node.bundle((rig.now - 1, [100, 0, 0])), node.bundle((rig.now, [1500, 0, 0]))
    rig.fill_disk()
    assert not send(rig, calm) + send(rig, high) + send(rig, high)
    with pytest.raises(NotStored, match="full"):
        rig.push(rig.row("b", 1, time=1_799_999_999))
    assert sorted(rig.pages()) == [("opened", "fault"), ("opened", "rule")]
    assert not rig.station.healthy()
    rig.free_disk()
    rig.wait(10)
    assert send(rig, calm)
    assert send(rig, high)
    rig.push(rig.row("b", 1, time=1_799_999_999))
    assert (len(rig.stored()), rig.station.healthy()) == (7, True)
    rig.crash()
    assert (len(rig.alarms()), rig.pages()) == (1, [])


def test_a_damaged_database_alarms_and_is_left_as_it_is(bench):
    rig = bench(PAGED)
    (node,) = enroll(rig.folder, ["a"])
    rig.station.close()
    rig.folder.database.write_bytes(rubbish := b"not a database" * 1000)
    rig.open()
    assert not send(rig, node.bundle((rig.now, [1500, 0, 0])))
    assert sorted(rig.pages()) == [("opened", "fault"), ("opened", "rule")]
    assert [problem.name for problem in rig.station.problems()] == ["storage"]
    assert rig.folder.database.read_bytes() == rubbish


def test_a_lost_checkpoint_is_made_good_from_the_readings(bench):
    rig = bench(PAGED)
    rig.push(rig.row("a", 150))
    rig.pages()
    rig.station.store.database.execute("UPDATE checkpoint SET state = x'00'")
    rig.crash()
    rig.wait(1)
    assert ([case.state for case in rig.alarms()], rig.pages()) == (["open"], [])


def test_a_failing_detector_is_reported_and_readings_are_still_stored(bench, monkeypatch):
    rig = bench(PAGED)
    monkeypatch.setattr(rig.station.detector, "feed", lambda readings: 1 / 0)
    assert rig.push(rig.row("a", 1)).stored == 1
    rig.wait(1)
    assert (rig.station.healthy(), rig.pages()) == (False, [("opened", "fault")])


@pytest.mark.parametrize("wrong", [100.0, 1_800_000_000.0 - 30 * DAY])
def test_a_wrong_clock_is_a_fault_and_is_not_given_to_nodes(bench, monkeypatch, wrong):
    rig = bench()
    (node,) = enroll(rig.folder, ["a"])
    rig.push(rig.row("b", 1))
    right, rig.now = rig.now + 3600, wrong
    rig.crash()
    told, receiver = [], rig.station._nodes._receiver
    answer = receiver.acknowledge
    monkeypatch.setattr(receiver, "acknowledge", lambda batch, now: told.append(now) or answer(batch, now))
    assert send(rig, node.bundle((right, [1500, 0, 0])))
    assert (told, rig.stored()[-1][2], len(rig.alarms())) == ([None], right, 1)
    rig.wait(90)
    assert "station: clock" in [case.alarm.cause for case in rig.alarms("fault")]
    rig.now = right + 100
    rig.wait(1)
    assert rig.station.problems() == []


def test_a_clock_that_was_years_ahead_can_be_accepted(bench):
    rig = bench()
    rig.wait(1000 * DAY)
    rig.push(rig.row("a", 1))
    rig.wait(-1000 * DAY)
    assert [problem.name for problem in rig.station.problems()] == ["clock"]
    rig.station.accept_clock("kim")
    rig.crash()
    rig.push(rig.row("a", 150))
    assert rig.station.problems() == []
    assert rig.alarms()[0].alarm.opened == pytest.approx(rig.now, abs=1)


@pytest.mark.parametrize(("config", "kept"), [("", 10), ('[storage]\nretention = "3d"\n', 3)])
def test_only_a_retention_period_deletes(bench, config, kept):
    rig = bench(config)
    for day in range(10):
        rig.wait(DAY + 1)
        for _ in range(20):
            rig.wait(0)
        rig.push(rig.row("a", day))
    assert [value for _, _, _, value, _ in rig.stored()] == list(range(10 - kept, 10))


def test_a_station_runs_once(bench):
    with pytest.raises(InputError, match="running already"):
        Station(bench().folder.path)


def test_a_nodes_changed_threshold_outlives_a_crash_and_reflashing(bench):
    rig = bench()
    enroll(rig.folder, ["a"])
    with pytest.raises(InputError, match="did you mean 'pm25'"):
        rig.station.configure_node("a", "kim", thresholds={"pm2": 40})
    rig.station.configure_node("a", "kim", thresholds={"pm25": 40})
    (ordered,) = rig.station.ring.due()
    rig.crash()
    enroll(rig.folder, ["a"])
    rig.wait(1)
    assert [order.content for order in rig.station.ring.due()] == [ordered.content]
    assert rig.station.nodes()["a"]["thresholds"] == [["pm25", 40, 36]]


def test_a_clock_that_leaps_ahead_does_not_delete_the_history(bench):
    rig = bench('[storage]\nretention = "30d"\n')
    rig.push(rig.row("a", 1))
    rig.wait(3000 * DAY)
    for _ in range(20):
        rig.wait(1)
    assert len(rig.stored()) == 1


def test_nothing_is_acknowledged_into_a_database_that_has_been_deleted(bench):
    rig = bench()
    rig.folder.database.unlink()
    with pytest.raises(NotStored, match="removed"):
        rig.push(rig.row("a", 1))


def test_an_outage_in_the_middle_of_an_event_gives_no_all_clear_and_no_second_page(bench):
    rig = bench(PAGED + 'kinds = ["rule"]\nremind_every = "never"\n')
    for minute in range(5):
        rig.wait(60)
        rig.push(rig.row("a", 150 + minute))
    assert rig.pages() == [("opened", "rule")]
    rig.now += 3600
    rig.crash()
    rig.wait(5)
    rig.push(*(rig.row("a", 150 + minute % 7, time=rig.now - 60 * minute) for minute in range(60)))
    assert (rig.pages(), [case.state for case in rig.alarms()]) == ([], ["open"])
