import shutil
import stat
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spotmesh.errors import InputError
from spotmesh.ingest.frames import FrameReceiver
from spotmesh.ingest.keys import KeyRing
from spotmesh.records import Flag
from spotmesh_protocol import frames, messages, samples, wire
from spotmesh_protocol.signing import Signer
from tests.mesh.bench import SAMPLING, Row, rows_of
from tests.protocol.fuzzing import damaged

NOON = 1_798_804_800
CHANNELS = [("pm25", 1), ("dose", 3), ("pressure", -1)]


@pytest.fixture(scope="module")
def ring(tmp_path_factory):
    with KeyRing(tmp_path_factory.mktemp("ring")) as made:
        made.enroll("001", CHANNELS, SAMPLING, (-2.15, 57.14))
        yield made


def seal(ring, body, kind=frames.ROUTINE, node=1):
    return frames.bundle([frames.seal(Signer(ring.member(1).key), kind, node, body)])


def run_of(start, count, setup=0, values=(1, 2, 3)):
    run = [
        (number, (NOON + number % 1000) * 1000, 0, setup, None, list(values))
        for number in range(start, start + count)
    ]
    return samples.pack(run, frames.UP_BODY)[0]


def test_values_come_out_as_their_decimal_text_would(ring):
    arrivals = [("", seal(ring, run_of(0, 1, values=(3, None, 10132)), frames.URGENT), NOON + 2.5)]
    arrivals += [("", seal(ring, run_of(1, 1, values=(None, -1001, None))), NOON + 3)]
    assert rows_of(FrameReceiver(ring, {}).decode(arrivals).readings) == [
        Row("001", "pm25", NOON, NOON + 2.5, 0.3, Flag.URGENT, [-2.15, 57.14]),
        Row("001", "pressure", NOON, NOON + 2.5, 101320, Flag.URGENT, [-2.15, 57.14]),
        Row("001", "dose", NOON + 1, NOON + 3, -1.001, 0, [-2.15, 57.14]),
    ]


@given(
    st.lists(st.tuples(st.integers(0, 50), st.integers(1, 9), st.sampled_from(["commit", "fail", "restart"])))
)
def test_each_sample_is_stored_once_whatever_the_order_and_the_crashes(ring, arrivals):
    receiver, seen, stored, acknowledged = FrameReceiver(ring, {}), {}, [], set()
    for start, count, fate in arrivals:
        bundle = seal(ring, run_of(start, count))
        batch = receiver.decode([("one gateway", bundle, NOON), ("another", bundle, NOON)])
        if fate != "fail":
            seen |= batch.seen
            stored += (batch.readings.time[batch.readings.channel == 0] - NOON).tolist()
            acknowledged |= set(range(start, start + count))
            assert [route for route, _ in receiver.acknowledge(batch, NOON)] == ["one gateway", "another"]
        if fate == "restart":
            receiver = FrameReceiver(ring, seen)
    assert sorted(stored) == sorted(acknowledged)


def test_each_bad_frame_is_counted_by_cause_and_spares_the_rest(ring):
    sound = seal(ring, run_of(0, 1))
    bad = {
        "malformed": [b"", sound[:-1], seal(ring, b"\xff" * 30), seal(ring, run_of(0, 1), frames.ACK)],
        "unknown node": [seal(ring, run_of(0, 1), node=9)],
        "unknown version": [sound[:1] + b"\x23" + sound[2:]],
        "unknown setup": [seal(ring, run_of(0, 1, setup=4)), seal(ring, run_of(0, 1, values=[1]))],
        "bad signature": [sound[:9] + b"\0" + sound[10:]],
    }
    bundles = [bundle for some in bad.values() for bundle in some]
    batch = FrameReceiver(ring, {}).decode([("", bundle, NOON) for bundle in [*bundles, sound]])
    assert batch.rejected == {cause: len(some) for cause, some in bad.items()}
    assert (len(batch.readings), len(batch.to_answer)) == (3, 1)


def test_nothing_that_a_node_can_sign_stops_the_station_or_its_restart(tmp_path):
    status = dict.fromkeys(messages.STATUS_FIELDS, 1) | {"time": NOON * 1000}
    extremes = [
        messages.pack_status(status | {name: value}) for name in status for value in (2**62 - 1, -(2**62))
    ]
    bodies = [(frames.ROUTINE, body) for body in damaged(run_of(2**47, 5), 1000)]
    bodies += [(frames.STATUS, body) for body in [*extremes, *damaged(messages.pack_status(status), 300)]]
    with KeyRing(tmp_path) as ring:
        ring.enroll("001", CHANNELS, SAMPLING)
        seen, readings = {}, 0
        for kind, body in bodies:
            receiver = FrameReceiver(ring, seen if kind == frames.STATUS else {})
            batch = receiver.decode([("", seal(ring, body, kind), NOON)])
            receiver.acknowledge(batch, NOON)
            assert np.isfinite(batch.readings.value + batch.readings.time).all()
            seen, readings = seen | batch.seen, readings + len(batch.readings)
    assert readings > 100


def test_gaps_that_a_node_will_never_fill_are_forgotten(bench):
    _, board = bench.line(2)
    for _ in range(20):
        bench.run(25)
        board.power_on()
    bench.run(400)
    assert len(wire.unpack_numbers(bench.seen[2])) == 4 + 2


def test_a_board_keeps_its_key_and_a_new_board_gets_its_own(tmp_path):
    with KeyRing(tmp_path) as ring:
        first = ring.enroll("a", CHANNELS, SAMPLING, board="x")
        assert ring.enroll("a", CHANNELS, SAMPLING, board="x") == first
        second = ring.enroll("a", CHANNELS, SAMPLING, board="y")
        assert [member.state for member in ring.nodes()] == ["replaced", "active"]
        ring.revoke("a", second["node"])
        third = ring.enroll("a", CHANNELS, SAMPLING, board="y")
        assert len({config["key"] for config in (first, second, third)}) == 3
        assert sys.platform == "win32" or stat.S_IMODE(ring.path.stat().st_mode) == 0o600


def test_settings_reach_a_node_that_is_ahead_of_a_restored_ring(bench, tmp_path):
    bench.line(2)
    shutil.copy(bench.ring.path, tmp_path / "backup")
    for interval in (4000, 5000):
        bench.ring.set_sampling("n1", {"interval_ms": interval})
        bench.run(20)
    bench.ring.close()
    shutil.copy(tmp_path / "backup", bench.ring.path)
    with KeyRing(tmp_path) as bench.ring:
        bench.restart_station()
        bench.run(400)
    assert bench.taken["n1"][-1] - bench.taken["n1"][-2] == pytest.approx(10, abs=0.3)


def test_a_damaged_ring_is_named(tmp_path):
    (tmp_path / "keys.db").write_bytes(b"not a database" * 99)
    with pytest.raises(InputError, match=r"keys\.db: cannot open the key ring"):
        KeyRing(tmp_path)
