import errno

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spotmesh.records import Flag
from spotmesh_hil.parts import Flash
from spotmesh_node.shelf import FILE_SIZE, Shelf
from spotmesh_node.storage import Folder
from spotmesh_node.timing import NEVER


def sample(sequence):
    return sequence, 1_798_804_800_000 + sequence * 1000, 0, 0, None, [sequence * 7919 % 100_003]


def opened(storage, on_damage=lambda count: pytest.fail("nothing was damaged")):
    return Shelf(storage, "routine", on_damage)


def shelved(storage, count, *on_damage):
    shelf = opened(storage, *on_damage)
    start = shelf.survey()[1]
    for first in range(start, start + count, 10):
        assert shelf.append([sample(number) for number in range(first, first + 10)]) == 10
    return shelf


def empty(shelf):
    taken = []
    while some := shelf.peek(NEVER):
        taken += some
        for one in some:
            shelf.finish(one[0], one[0] + 1)
    return taken


def test_a_shelf_in_a_real_folder_outlasts_a_reboot(tmp_path):
    shelved(Folder(str(tmp_path)), 1500)
    shelf = shelved(Folder(str(tmp_path)), 500)
    assert max(file.stat().st_size for file in tmp_path.iterdir()) <= FILE_SIZE
    assert empty(shelf) == [sample(number) for number in range(2000)]
    assert not list(tmp_path.iterdir())


def test_a_backlog_of_the_first_format_still_opens():
    flash = Flash()
    flash.files["routine0"] = bytes.fromhex("010c0200006b3795400000c03ede7b5bfaa668")
    assert empty(opened(flash)) == [sample(0), sample(1)]


@given(st.integers(1, 1000), st.integers(1, 255))
def test_a_damaged_byte_costs_one_record(at, flip):
    flash, lost = Flash(), []
    shelved(flash, 250)
    data = bytearray(flash.files["routine0"])
    data[at] ^= flip
    flash.files["routine0"] = bytes(data)
    kept = empty(opened(flash, lost.append))
    assert len(kept) == 240
    hit_the_count = data[at] ^ flip == 10
    assert lost == [10] or (hit_the_count and len(lost) == 1)
    assert all(one == sample(one[0]) for one in kept)


@given(st.integers(1, 40))
def test_records_follow_one_that_a_power_cut_tore(missing):
    flash, lost = Flash(), []
    shelved(flash, 30)
    flash.files["routine0"] = flash.files["routine0"][:-missing]
    assert empty(shelved(flash, 30, lost.append)) == [sample(number) for number in range(50)]
    assert lost == [10]


@pytest.mark.parametrize("at", [10, 200, -1])
def test_a_damaged_record_is_counted_as_dropped_once_through_reboots(bench, at):
    _, board = bench.line(2)
    bench.run(60)
    bench.up = False
    bench.run(1000)
    data = bytearray(board.flash.files["routine0"])
    data[at] ^= 0x10
    board.flash.files["routine0"] = bytes(data)
    for _ in range(3):
        board.node.flush()
        board.power_on()
        bench.run(30)
    bench.up = True
    bench.run(400)
    bench.drain()
    bench.run(310)
    lost = len(bench.taken["n1"]) - len(bench.counts("n1")) - board.node.waiting()
    assert 0 < lost == [one.dropped for one in bench.health if one.site == "n1"][-1]


def test_a_healthy_network_wears_no_flash(bench):
    _, board = bench.line(2, sampling={"hold_ms": 30_000})
    bench.run(60)
    before = board.flash.writes
    bench.run(3000)
    assert board.flash.writes == before


def test_after_an_outage_alarms_come_first_then_the_present_then_the_past(bench):
    bench.line(2)
    bench.run(60)
    bench.up = False
    for level, seconds in ((0, 3600), (99, 120), (0, 3600)):
        bench.level["n1"] = level
        bench.run(seconds)
    bench.up, newest = True, len(bench.taken["n1"]) - 1
    bench.assert_exactly_once()
    arrival = {int(row.value): row.received for row in bench.stored("n1")}
    alarms = [row.received for row in bench.stored("n1") if row.flags & Flag.URGENT]
    assert len(alarms) > 50
    assert max(*alarms, arrival[newest]) < arrival[300] < arrival[600]


def test_a_full_backlog_gives_up_the_oldest_routine_samples_and_says_how_many(bench):
    _, board = bench.line(2, backlog_kb=12, sampling={"interval_ms": 2000, "fast_ms": 1000})
    bench.run(21)
    bench.up = False
    for level, seconds in ((99, 60), (0, 8000)):
        bench.level["n1"] = level
        bench.run(seconds)
    assert sum(name[-1].isdigit() for name in board.flash.files) == 3
    bench.up = True
    bench.drain()
    bench.run(310)
    lost = sorted(set(range(len(bench.taken["n1"]))) - set(bench.counts("n1")))
    routine = [row.value for row in bench.stored("n1") if not row.flags]
    assert not any(lost[0] < count < lost[-1] for count in routine)
    assert sum(bool(row.flags & Flag.URGENT) for row in bench.stored("n1")) >= 58
    assert 1000 < len(lost) == [one.dropped for one in bench.health if one.site == "n1"][-1] < 3500


def test_power_cuts_lose_only_the_last_minute_and_never_an_alarm_reading(bench):
    _, board = bench.line(2)
    random, at_risk, alarms = bench.simulation.random, set(), set()
    bench.simulation.on_sample = lambda one, made: one.node.alarmed and alarms.add(made[5][0])
    for _ in range(200):
        bench.up, bench.level["n1"] = random.random() < 0.3, random.choice([0, 0, 99])
        bench.run(random.uniform(0, 90))
        board.flash.cut_next_write = random.random() < 0.5
        bench.run(5)
        board.flash.cut_next_write = False
        board.power_off()
        at_risk |= {count for count, time in enumerate(bench.taken["n1"]) if time > board.off_since - 60.01}
        board.power_on()
    bench.up = True
    bench.drain()
    counts = bench.counts("n1")
    assert len(counts) == len(set(counts))
    assert set(range(len(bench.taken["n1"]))) - set(counts) <= at_risk - alarms
    assert len(alarms) > 500


def test_a_wiped_board_does_not_reuse_sequences(bench):
    _, board = bench.line(2)
    bench.run(305)
    board.flash.files.clear()
    board.power_on()
    bench.run(100)
    bench.assert_exactly_once()


def test_a_backlog_outlasts_flashing_with_other_channels(bench):
    bench.up = False
    _, board = bench.line(2)
    bench.run(95)
    board.node.flush()
    board.config = bench.ring.enroll("n1", [("tally", 2), ("count", 0)], {"interval_ms": 10_000})
    board.power_on()
    bench.run(45)
    bench.up = True
    bench.drain()
    assert sorted(row.value for row in bench.stored("n1", "tally")) == [10, 11, 12, 13, 14]
    assert sorted(bench.counts("n1")) == [0] * 5 + list(range(10))


def test_a_backlog_made_under_another_key_is_not_passed_off_as_this_ones(bench):
    bench.up = False
    _, board = bench.line(2)
    bench.run(95)
    board.node.flush()
    board.config = bench.ring.enroll("other", [("ozone", 3), ("noise", 0)], {"interval_ms": 0})
    board.power_on()
    bench.up = True
    bench.run(60)
    assert {row.site for row in bench.rows} == {"n0"}
    assert [one.dropped for one in bench.health if one.site == "other"][-1] == 10


def test_a_node_whose_flash_has_failed_still_reports(bench):
    _, board = bench.line(2)
    board.flash.fault = OSError(errno.EIO, "worn out")
    bench.run(6005)
    board.power_on()
    bench.run(60)
    assert sorted(bench.counts("n1")) == list(range(len(bench.taken["n1"])))
    bench.up = False
    bench.run(1000)
    bench.up = True
    bench.run(400)
    bench.drain()
    lost = len(bench.taken["n1"]) - len(bench.counts("n1"))
    assert 0 < lost == [one.dropped for one in bench.health if one.site == "n1"][-1]


def test_while_the_station_cannot_store_it_hears_alarms_and_nodes_keep_everything(bench):
    bench.line(3)
    bench.run(60)
    bench.disk_works = False
    bench.run(600)
    bench.level["n2"] = 99
    bench.run(60)
    newest = max((row for row in bench.heard if row.flags & Flag.URGENT), key=lambda row: row.time)
    assert bench.time() - newest.time < 4
    bench.disk_works = True
    bench.assert_exactly_once()
