"""What a simulated outsider, or one stolen node, can and cannot do to a simulated mesh."""

import pytest

from spotmesh.errors import InputError
from spotmesh_protocol import frames, messages, packets, samples
from spotmesh_protocol.signing import Signer
from tests.mesh.bench import SAMPLING
from tests.protocol.fuzzing import damaged


def record(bench):
    tape = []
    bench.simulation.ether.watchers.append(lambda *packet: tape.append(packet))
    return tape


def play(bench, tape, boards):
    for sender, to, packet in tape:
        for board in boards:
            if to in (board.radio.address, packets.BROADCAST) and sender != board.radio.address:
                board.radio.hear(sender, packet, -40)
        bench.run(0.01)


def signer_of(board):
    return Signer(bytes.fromhex(board.config["key"]))


def test_a_recording_of_the_whole_mesh_changes_nothing(bench):
    tape = record(bench)
    boards = bench.line(3)
    bench.run(30)
    for interval in (5000, 20_000):
        bench.ring.set_sampling("n2", SAMPLING | {"interval_ms": interval})
        bench.run(30)
    bench.drain()
    before = len(bench.upward), [board.path for board in boards]
    play(bench, list(tape), boards)
    assert (len(bench.upward), [board.path for board in boards]) == before


def test_a_recording_gives_a_rebooted_node_no_route_no_time_and_no_acknowledgement(bench):
    tape = record(bench)
    gateway, board = bench.line(2)
    bench.run(60)
    gateway.power_off()
    board.flash.files.clear()
    board.power_on()
    bench.run(0.1)
    for _ in range(3):
        play(bench, [packet for packet in tape if packet[0] == gateway.radio.address], [board])
        assert (board.path, board.node.time_ms()) == ([2], None)
    assert board.node.waiting() >= 1


def test_altered_packets_change_nothing_and_crash_nothing(bench):
    tape = record(bench)
    boards = bench.line(3)
    bench.run(30)
    examples = {packet[0]: (sender, to, packet) for sender, to, packet in tape}.values()
    assert len(examples) == 7
    play(bench, [(sender, to, bad) for sender, to, sound in examples for bad in damaged(sound, 150)], boards)
    assert [board.path for board in boards] == [[1], [2, 1], [3, 2, 1]]
    bench.assert_exactly_once()
    assert not bench.rejected


def test_a_neighbour_with_the_network_key_cannot_crash_a_node(bench):
    tape = record(bench)
    _, relay, stolen = bench.line(3)
    bench.run(30)
    link = stolen.node.transport.mesh.link
    for body in {packet[0]: packets.unpack(packet)[2] for _, _, packet in tape}.values():
        for number, bad in enumerate(damaged(body, 160)):
            link.send(relay.radio.address, number % 16, bad[:200], 0)
            bench.run(0.01)
    bench.run(60)
    bench.assert_exactly_once()


def test_a_gateway_of_another_network_attracts_nobody(bench):
    gateway, board = bench.line(2)
    gateway.config["network"] = {"version": 1, "keys": ["00" * 16]}
    gateway.power_on()
    bench.run(60)
    assert board.path == [2]


def test_forged_and_replayed_answers_from_the_broker_change_nothing(bench):
    gateway, board = bench.line(2)
    for interval in (5000, 20_000):
        bench.ring.set_sampling("n1", SAMPLING | {"interval_ms": interval})
        bench.run(30)
    assert bench.run_until(lambda: not board.node.waiting(), 30)
    bench.up, sent = False, record(bench)
    assert bench.run_until(board.node.waiting, 30)
    bench.run(2)
    tag = frames.tag_of(packets.unpack(next(one for *_, one in sent if one[0] & 15 == packets.UP))[2])
    forged = [
        frames.seal(signer_of(gateway), frames.ACK, 2, tag),
        frames.seal(signer_of(gateway), frames.TIME, 2, messages.pack_time(tag, 10**12, 0)),
        frames.seal(signer_of(gateway), frames.WAYPOINTS, 2, messages.pack_order(9, b"\2\2")),
    ]
    for bundle in [frames.bundle(forged), *(bundle for _, bundle in bench.downward)]:
        gateway.hear_station(bundle)
        bench.run(0.1)
    assert (board.node.waiting(), board.node.waypoints) == (1, [])
    assert board.node.time_ms() == pytest.approx(bench.time() * 1000, abs=300)
    bench.up = True
    bench.run(400)
    assert bench.taken["n1"][-1] - bench.taken["n1"][-2] == pytest.approx(20, abs=0.3)
    assert [one.rejected for one in bench.health if one.site == "n1"][-1] >= 3


def test_replayed_frames_give_the_station_no_reading_and_no_sign_of_life(bench):
    bench.line(2)
    bench.run(60)
    for later in (1, 3600):
        batch = bench.receiver.decode(
            [("elsewhere", bundle, bench.time() + later) for _, bundle in bench.upward]
        )
        assert (len(batch.readings), batch.health, batch.routes) == (0, [], {})
        assert batch.duplicates >= 12
        bench.restart_station()


def test_one_nodes_key_cannot_sign_anothers_data(bench):
    stolen, _ = bench.line(2)
    body, _ = samples.pack([(0, 10**12, samples.DATED, 0, None, [1, 9999])], frames.UP_BODY)
    for key in (signer_of(stolen), Signer(bytes.fromhex(stolen.config["network"]["keys"][0]))):
        batch = bench.receiver.decode([("", frames.bundle([frames.seal(key, frames.URGENT, 2, body)]), 0)])
        assert (len(batch.readings), batch.rejected) == (0, {"bad signature": 1})
        assert bench.receiver.acknowledge(batch, 0) == []


def test_revoking_and_rotating_shuts_a_stolen_node_out_and_strands_nobody(bench):
    *kept, sleeper = bench.line(4, leaf=True, sampling={"interval_ms": 60_000})
    stolen = bench.add("stolen", (60, 40))
    bench.run(30)
    bench.ring.revoke("stolen")
    bench.ring.rotate()
    stored, old = len(bench.stored("stolen")), bench.ring.network().keys[0]
    sleeper.node.flush()
    sleeper.power_off()
    bench.run(600)
    assert (bench.ring.network().stage, bench.ring.pending("n3")) == ("offered", ["network key"])
    sleeper.power_on()
    assert bench.run_until(lambda: bench.ring.network().stage == "steady" and not bench.ring.due(), 400)
    assert old not in bench.ring.network().keys
    for board in kept:
        board.node.flush()
        board.power_on()
    bench.run(120)
    assert len(bench.stored("stolen")) == stored
    assert bench.rejected["revoked key"]
    assert not stolen.node.connected
    stolen.power_off()
    del bench.taken["stolen"]
    bench.assert_exactly_once()


def test_nodes_find_a_way_round_a_relay_that_swallows_their_frames(bench):
    _, stolen, far = bench.line(3)
    bench.run(30)
    stolen.node.transport.mesh.forwarder.take_up = lambda *_: True
    bench.add("detour", (60, 30))
    bench.run(200)
    assert far.path == [3, 2, 1]
    bench.ring.revoke("n1")
    bench.ring.rotate()
    assert bench.run_until(lambda: bench.ring.network().stage == "steady" and not bench.ring.due(), 600)
    assert far.path == [3, 4, 1]
    stolen.power_off()
    del bench.taken["n1"]
    bench.assert_exactly_once()


def test_settings_apply_once_are_confirmed_and_outlast_a_power_cut(bench):
    *_, board = bench.line(3)
    bench.run(15)
    bench.ring.set_sampling("n2", {"interval_ms": 3000, "thresholds": [["level", 5, 4]]})
    assert bench.ring.pending("n2") == ["settings"]
    assert bench.run_until(lambda: not bench.ring.pending("n2"), 5)
    bench.up, bench.level["n2"] = False, 6
    board.power_on()
    bench.run(10)
    assert bench.taken["n2"][-1] - bench.taken["n2"][-2] == pytest.approx(3, abs=0.1)
    assert board.node.alarmed


def test_waypoints_arrive_once_over_a_bad_link(bench):
    *_, board = bench.line(4)
    bench.simulation.ether.loss, given = 0.5, []
    board.node.on_waypoints = given.append
    bench.ring.set_waypoints("n3", [(-2.15, 57.14), (179.999999, -89.5)])
    assert bench.run_until(lambda: not bench.ring.pending("n3"), 600)
    assert given == [[(57_140_000, -2_150_000), (-89_500_000, 179_999_999)]]
    with pytest.raises(InputError, match="off the globe"):
        bench.ring.set_waypoints("n3", [(57.14, float("nan"))])
