"""What MicroPython's ESP32 port does to Wi-Fi and ESP-NOW that its manual does not tell."""

import pytest

from spotmesh_hil.boards import Router
from spotmesh_hil.boards.radio import BROADCAST, Radio

RADIO = "from spotmesh_node.board.radio import Radio\nradio = Radio()"
UPLINK = """
from spotmesh_node.board.wifi import WifiUplink
wifi = {"ssid": "barn", "password": "hay"}
uplink = WifiUplink({"node": 1, "broker": {}, "wifi": wifi, "radio_channel": 3}, radio)
uplink._mqtt.poll = lambda: None
def wait(seconds):
    for _ in range(4 * seconds):
        uplink.wait(250)
"""


@pytest.fixture
def radio(bench, air):
    air.router = None
    bench.start()
    bench.do(RADIO)
    return bench.board.radio


def test_a_gateway_that_boots_before_its_router_joins_it_later(bench, air, radio):
    bench.do(UPLINK + "wait(14)")
    assert "cannot join barn (status 201)" in bench.log
    assert radio.channel == 3  # back with the mesh meanwhile
    air.router = Router("barn", "hay", channel=6)
    bench.do("wait(5)")
    assert "joined on channel 6" in bench.log


def test_a_router_on_a_channel_that_nodes_cannot_use_is_named(bench, air, radio):
    air.router = Router("barn", "hay", channel=13)
    assert "set the router to a channel from 1 to 11" in bench.do(UPLINK + "wait(3)")


def test_a_refused_channel_is_the_error_that_the_mesh_expects(bench, radio):
    assert "0x0102" in bench.do("try: radio.tune(12)\nexcept OSError as error: print(error)")


def test_a_crowd_of_senders_is_heard_and_a_garbled_buffer_mended(bench, air, radio):
    bench.do(f"radio.add_peer({BROADCAST!r})")
    radio.garbled = True
    assert bench.value("radio.receive()") is None
    for _ in range(40):
        sender = Radio(air)
        sender.wifi_active(True)
        sender.now_active(4096)
        sender.now_add_peer(BROADCAST)
        sender.now_send(BROADCAST, b"hello")
    heard = bench.value("[radio.receive() for _ in range(40)]")
    assert heard == [(other.mac, b"hello", -60) for other in air.radios[-40:]]
    bench.do(f"radio.send({BROADCAST!r}, b'still a peer')")
    assert sender.now_receive()[1] == b"still a peer"
