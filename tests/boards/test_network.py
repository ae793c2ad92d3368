"""Flashed virtual boards against a running station, in real time."""

import itertools
import time
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest
import trustme

from spotmesh.flashing import flash
from spotmesh.station import Station
from spotmesh.station.runner import Runner
from spotmesh_hil.boards import parts
from spotmesh_hil.boards.chip import Cause
from spotmesh_hil.broker import free_port, running_mosquitto, wait_until

PATIENCE = 90


@contextmanager
def running(folder):
    with Station(folder, durable=False) as station, Runner(station):
        yield station


def stored(station, site):
    return station.archive.history(site, "level") if (site, "level") in station.archive.series() else None


def wait_for_reading(station, site, after):
    wait_until(
        lambda: (history := stored(station, site)) is not None and history.time.max() > after,
        f"a reading of {site}",
        PATIENCE,
    )


def test_node_to_relay_to_gateway_to_mosquitto_to_station_and_an_outage_loses_nothing(
    make_station, make_board, air, tmp_path
):
    authority, port = trustme.CA(), free_port()
    issued, tls = authority.issue_cert("localhost"), (tmp_path / "cert.pem", tmp_path / "key.pem")
    issued.cert_chain_pems[0].write_to_path(tls[0])
    issued.private_key_pem.write_to_path(tls[1])
    folder = make_station(
        f'[mqtt]\nhost = "localhost"\nport = {port}\ntls = true\nca_file = "ca.pem"\n'
        'username = "u"\npassword = "p"\ngateway_username = "u"\ngateway_password = "p"\n'
        '[nodes]\nsample_every = "1s"\nbattery = {pin = 35}\n[nodes.sites.003]\ngps = {rx = 16, tx = 17}\n'
        "[channels.level]\nlimit = 80\n"
    )
    authority.cert_pem.write_to_path(folder / "ca.pem")
    gateway, relay, node = boards = [make_board() for _ in range(3)]
    air.only((gateway.radio, relay.radio), (relay.radio, node.radio))
    node.wiring.serial[16] = parts.Gps(57.2, -2.2)
    node.wiring.volts[35] = 1.95

    with ExitStack() as until_the_end:
        with running_mosquitto(tmp_path, port, ("u", "p"), tls):
            station = until_the_end.enter_context(running(folder))
            for board, site in zip(boards, ("001", "002", "003"), strict=True):
                flash(folder, site, board.device, "wifi" if board is gateway else None)
            wait_for_reading(station, "003", time.time())
            wait_until(lambda: station.nodes()["003"].get("hops"), "the node's health", PATIENCE)
            health = station.nodes()["003"]
            assert (health["hops"], health["parent"], health["battery"]) == (2, "002", 3.9)
            assert {board.radio.channel for board in boards} == {air.router.channel}
            assert station.network.coordinates[station.network.index["003"]].tolist() == [-2.2, 57.2]
            assert gateway.chip.date[0] == time.gmtime().tm_year

        lost, node.wiring.volts[34] = time.time(), 1.8
        wait_until(lambda: time.time() > lost + 3, "readings to gather")
        back = time.time()
        with running_mosquitto(tmp_path, port, ("u", "p"), tls):
            wait_until(lambda: station.alarms.open(), "an alarm", PATIENCE)
            wait_for_reading(station, "003", back)

            def outage():
                history = stored(station, "003")
                return history.time[(history.time > lost - 1.5) & (history.time < back + 1)]

            wait_until(lambda: len(outage()) >= int(back - lost) + 1, "the backlog", PATIENCE)
        [alarm] = [case.alarm for case in station.alarms.open() if case.alarm.kind == "rule"]
        history = stored(station, "003")
    assert (alarm.sites, alarm.evidence[0].value) == (("003",), 90)
    assert len(np.unique(history.time)) == len(history.time)
    assert not any(b"crashed" in board.log for board in boards)


def test_a_sleeping_leaf_reaches_a_serial_gateway_and_obeys_new_thresholds(make_station, make_board, air):
    gateway, leaf = make_board(), make_board()
    folder = make_station(
        f'[mqtt]\nport = {free_port()}\n[[serial]]\ndevice = "{gateway.device}"\n'
        '[nodes.sites.gw]\nsensors = []\n[nodes.sites.001]\nsleep = true\nsample_every = "5s"\n'
    )
    flash(folder, "gw", gateway.device, "serial")
    with running(folder) as station:
        flash(folder, "001", leaf.device)
        wait_until(lambda: Cause.DEEP_SLEEP in leaf.chip.starts, "the leaf to wake", PATIENCE)
        woke = time.time()
        station.configure_node("001", "test", thresholds={"level": 50})
        wait_for_reading(station, "001", woke - 2)
        wait_until(lambda: not station.nodes()["001"]["pending"], "the leaf to confirm", PATIENCE)
        history = stored(station, "001")
    assert history.value.tolist() == [12.5] * len(history.value)
    assert history.time[-1] == pytest.approx(history.received[-1], abs=30)
    assert not history.flags.any()


def test_the_mesh_follows_a_router_to_another_channel(make_station, make_board, air):
    folder = make_station(
        f'[mqtt]\nport = {free_port()}\n[nodes]\nsample_every = "1s"\n[radio]\nchannel = 6\n'
        "[channels.level]\nlimit = 10\n"  # alarm readings are repeated sooner
    )
    gateway, node = make_board(), make_board()
    with running(folder) as station:
        flash(folder, "001", gateway.device, "wifi")
        flash(folder, "002", node.device)
        wait_for_reading(station, "002", 0)
        air.router.channel = 11
        wait_until(lambda: gateway.radio.channel == 11, "the gateway to rejoin", PATIENCE)
        wait_for_reading(station, "002", time.time())
    assert node.radio.channel == 11


def test_power_cuts_on_littlefs_lose_only_what_was_not_flushed(make_station, make_board):
    board, conversions = make_board(), itertools.count()
    folder = make_station(
        f'[mqtt]\nport = {free_port()}\n[[serial]]\ndevice = "{board.device}"\n'
        '[nodes]\nsample_every = "100ms"\n'
    )
    taken = [0]

    def number_each_sample(pin):
        taken[0] = next(conversions) // 16
        return taken[0] * 20_000

    board.wiring.microvolts = number_each_sample
    flash(folder, "001", board.device, "serial")
    cuts = []
    for samples in (17, 32, 21):
        enough = taken[0] + samples
        wait_until(lambda enough=enough: taken[0] >= enough, "samples", PATIENCE)
        board.power_off()
        cuts.append(taken[0])
        conversions = itertools.count(16 * (taken[0] + 1))
        board.power_on()
    flushed = {number for number in range(cuts[-1]) if not any(0 <= cut - number <= 16 for cut in cuts)}
    with running(folder) as station:
        wait_for_reading(station, "001", 0)
        wait_until(lambda: flushed <= set(stored(station, "001").value), "the backlog", PATIENCE)
        values = stored(station, "001").value
    assert len(flushed) >= 15
    assert len(set(values)) == len(values)
