from collections import Counter

import pytest

from spotmesh_hil.field import lay_out
from spotmesh_protocol import packets
from tests.mesh.bench import HOP, Bench


def grid(bench, nodes, gateways=(0,), **options):
    places = lay_out(nodes, 100, bench.simulation.random)
    return [
        bench.add(f"n{number}", place, gateway="wifi" if number in gateways else None, **options)
        for number, place in enumerate(places)
    ]


def formed(boards):
    return lambda: all(board.node.connected for board in boards if board.radio.on)


@pytest.mark.parametrize("seed", range(3))
def test_a_lossy_mesh_forms_a_tree_and_delivers_each_sample_once(tmp_path, seed):
    bench = Bench(tmp_path, loss=0.3, seed=seed)
    boards = grid(bench, 36)
    assert bench.run_until(formed(boards), 40)
    bench.run(120)
    parents = {board.path[0]: board.path[1:2] for board in boards}
    for node in parents:
        walk = [node]
        while parents[walk[-1]]:
            walk += parents[walk[-1]]
            assert len(set(walk)) == len(walk)
        assert walk[-1] == 1
    bench.assert_exactly_once()
    assert not bench.rejected


def test_a_chain_of_forty_hops_works(tmp_path):
    bench = Bench(tmp_path, loss=0.1)
    boards = bench.line(41, sampling={"interval_ms": 30_000})
    bench.run(90)
    assert len(boards[-1].path) == 41
    bench.assert_exactly_once()


def test_two_good_hops_beat_one_that_loses_most_packets(bench):
    gateway, relay, far = bench.line(3)
    relay.xy, far.xy = (30, 0), (60, 0)
    random = bench.simulation.random
    bench.simulation.ether.blocked = lambda *pair: (
        {*pair} == {gateway.radio, far.radio} and random.random() < 0.6
    )
    bench.run(600)
    assert far.path == [3, 2, 1]


@pytest.mark.parametrize("direction", [1, -1])
def test_a_one_way_link_is_no_route(bench, direction):
    gateway, relay, far = bench.line(3)
    relay.xy, far.xy = (30, 0), (60, 0)
    bench.simulation.ether.blocked = lambda *pair: pair[::direction] == (gateway.radio, far.radio)
    bench.run(60)
    assert far.path == [3, 2, 1]
    bench.assert_exactly_once()


def test_a_crowd_in_one_room_stays_within_the_radios_twenty_peers(bench):
    for number in range(50):
        bench.add(f"n{number}", (number % 7, number // 7), gateway=None if number else "serial")
    bench.run(60)
    bench.assert_exactly_once()


def test_nodes_take_the_nearer_gateway_and_the_other_when_it_loses_the_station(bench):
    boards = bench.line(8, gateway="wifi")
    bench.run(60)
    assert [boards[index].path[-1] for index in (1, 2, 5, 6)] == [1, 1, 8, 8]
    boards[0].uplink.connected = False
    assert bench.run_until(lambda: {board.path[-1] for board in boards} == {8}, 40)
    boards[0].uplink.connected = True
    assert bench.run_until(lambda: boards[1].path[-1] == 1, 20)
    bench.assert_exactly_once()


def test_a_part_that_is_cut_off_gives_up_its_routes_and_falls_quiet(tmp_path):
    bench = Bench(tmp_path, loss=0.2)
    gateway, *others = grid(bench, 25, sampling={"hold_ms": 30_000})
    bench.run(65)
    gateway.node.flush()
    gateway.power_off()
    bench.run(60)
    assert not any(board.node.connected for board in others)
    kinds = Counter()
    bench.simulation.ether.watchers.append(
        lambda sender, to, packet: kinds.update([packets.unpack(packet)[0]])
    )
    bench.run(600)
    assert set(kinds) == {packets.SOLICIT}
    assert kinds.total() < 0.3 * 600 * len(others)
    gateway.power_on()
    assert bench.run_until(formed([gateway, *others]), 30)
    bench.assert_exactly_once()


def test_the_mesh_follows_its_gateway_to_another_channel_and_remembers_it(bench):
    boards = bench.line(10)
    bench.run(30)
    bench.up = False
    bench.run(900)  # long enough for every node to search only seldom
    boards[0].radio.tune(11)
    bench.up = True
    assert bench.run_until(formed(boards), 150)
    assert {board.radio.channel() for board in boards} == {11}
    bench.assert_exactly_once()
    boards[-1].radio.tune(1)
    boards[-1].power_on()
    assert boards[-1].radio.channel() == 11


def test_a_moving_node_changes_parents(bench):
    *_, rover = bench.line(7)
    for metres in range(int(6 * HOP), 0, -5):
        rover.xy = (metres, 30)
        bench.run(5)
    bench.assert_exactly_once()
    assert len(rover.path) <= 3


def test_traffic_goes_on_when_a_packet_counter_runs_out(bench, monkeypatch):
    monkeypatch.setattr(packets, "LAST_COUNTER", 40)
    bench.line(4)
    bench.run(600)
    bench.assert_exactly_once()
    assert max(row.received - row.time for row in bench.rows[40:]) < 15
