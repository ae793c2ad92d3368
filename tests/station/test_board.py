import sys

import pytest

from benchmarks.station_nodes import enroll
from spotmesh.station import board
from spotmesh.station.board import Board

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="a Raspberry Pi runs Linux")
BOOT = "proc/sys/kernel/random/boot_id"


@pytest.fixture
def pi(tmp_path, monkeypatch):
    """The files of a Raspberry Pi that no network has given the time. Calling it writes one."""

    def write(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    write("proc/device-tree/model", "Raspberry Pi 4 Model B Rev 1.4\0")
    write(BOOT, "first\n")
    find = Board.find
    monkeypatch.setattr(Board, "find", lambda: find(tmp_path))
    monkeypatch.setattr(board, "synchronised", lambda: False)
    return write


def problems(rig):
    rig.wait(1)
    return [problem.name for problem in rig.station.problems()]


def test_a_clock_that_nothing_has_set_is_kept_from_nodes_until_the_network_sets_it(bench, pi, monkeypatch):
    rig = bench()
    (node,) = enroll(rig.folder, ["a"])
    told, receiver = [], rig.station._nodes._receiver
    monkeypatch.setattr(receiver, "acknowledge", lambda batch, now: told.append(now) or [])
    for synchronised, expected in ((False, ["clock"]), (True, []), (False, [])):
        monkeypatch.setattr(board, "synchronised", lambda answer=synchronised: answer)
        rig.station.receive_frame(node.bundle((rig.now, [1500, 0, 0])))
        assert problems(rig) == expected
    assert (told, len(rig.alarms())) == ([None, rig.now - 1, rig.now], 1)


def test_an_accepted_clock_keeps_what_was_learnt_and_holds_until_the_next_boot(bench, pi):
    rig = bench()
    detector = rig.station.detector
    rig.station.accept_clock("kim")
    assert rig.station.detector is detector
    rig.crash()
    assert problems(rig) == []
    pi(BOOT, "second\n")
    rig.crash()
    assert problems(rig) == ["clock"]


def test_a_real_time_clock_counts_only_if_it_agrees(bench, pi):
    rig = bench()
    pi("sys/class/rtc/rtc0/since_epoch", "42\n")
    assert problems(rig) == ["clock"]
    pi("sys/class/rtc/rtc0/since_epoch", f"{rig.now:.0f}\n")
    assert problems(rig) == []


def test_other_machines_are_not_doubted(bench, pi):
    pi("proc/device-tree/model", "linux,dummy-virt\0")
    assert problems(bench()) == []
