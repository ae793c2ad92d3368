import queue
import socket
from contextlib import contextmanager

import pytest
import trustme
from hypothesis import given
from hypothesis import strategies as st
from paho.mqtt import client as paho

from spotmesh_hil.broker import running_mosquitto, wait_until
from spotmesh_node.board import mqtt_packets as packets


@given(st.lists(st.binary(max_size=300), max_size=6), st.integers(1, 400))
def test_messages_come_through_in_pieces_of_any_size(payloads, piece):
    data = b"".join(packets.publish("spotmesh/down/é", payload) for payload in payloads)
    reader = packets.PacketReader()
    read = [packet for at in range(0, len(data), piece) for packet in reader.feed(data[at : at + piece])]
    assert read == [(packets.PUBLISH, payload) for payload in payloads]


@given(st.lists(st.binary(max_size=300) | st.sampled_from([b"\x30", b"\x20\x02", b"\x90\x03", b"\xff\x7f"])))
def test_any_bytes_give_packets_or_a_clean_refusal(pieces):
    reader = packets.PacketReader()
    try:
        for piece in pieces:
            for kind, _ in reader.feed(piece):
                assert kind in (packets.CONNACK, packets.PUBLISH, packets.SUBACK, packets.PINGRESP)
            assert len(reader._buffer) < packets.LONGEST_PACKET + 5
    except ValueError as error:
        assert "broker" in str(error)  # noqa: PT017


@pytest.mark.parametrize(
    "data",
    ["30ffffffff01", "300100", "3003000561", "32050001610001", "20020005", "9003000180", "d00100", "f000"],
)
def test_a_broker_that_refuses_or_breaks_the_protocol_is_left(data):
    with pytest.raises(ValueError, match="the broker"):
        packets.PacketReader().feed(bytes.fromhex(data))


class Gateway:
    """The client under MicroPython. Its clock stands still unless a test moves it."""

    def __init__(self, bench, port, host="127.0.0.1", password="pässword", ca=None):
        self.bench = bench
        bench.start()
        broker = {"host": host, "port": port, "username": "gateway", "password": password, "ca": ca}
        bench.do(
            "from spotmesh_node.board.mqtt import MqttClient\n"
            f"client = MqttClient({broker!r}, 'g', 'up', 'down')"
        )

    def until(self, expression):
        wait_until(lambda: self.bench.value(f"client.poll() or {expression}"), expression)


@contextmanager
def station(port):
    heard = queue.Queue()
    client = paho.Client(paho.CallbackAPIVersion.VERSION2)
    client.username_pw_set("gateway", "pässword")
    client.on_connect = lambda *_: client.subscribe("up")
    client.on_subscribe = lambda *_: heard.put("ready")
    client.on_message = lambda _, __, message: heard.put(message.payload)
    client.connect("127.0.0.1", port)
    client.loop_start()
    try:
        assert heard.get(timeout=60) == "ready"
        yield client, heard
    finally:
        client.disconnect()
        client.loop_stop()


LOGIN = ("gateway", "pässword")


def test_both_ways_through_mosquitto_passing_over_retained_and_huge_messages(bench, tmp_path):
    with running_mosquitto(tmp_path, login=LOGIN) as port, station(port) as (client, heard):
        client.publish("down", b"old", qos=1, retain=True).wait_for_publish()
        gateway = Gateway(bench, port)
        assert bench.value("client.send(b'too soon')") is False
        gateway.until("client.connected")
        assert bench.value("client.send(bytes(range(250)))")
        client.publish("down", bytes(300_000))
        client.publish("down", b"\x03new")
        gateway.until("len(client._inbox)")
        assert bench.value("(client.receive(), client.receive())") == (b"\x03new", None)
        assert heard.get(timeout=60) == bytes(range(250))


def test_a_wrong_password_is_named(bench, tmp_path):
    with running_mosquitto(tmp_path, login=LOGIN) as port:
        Gateway(bench, port, password="guess").until("client.problem")
    assert "refused the connection: not authorised" in bench.log


def test_it_pings_and_comes_back_after_the_broker_does(bench, tmp_path):
    with running_mosquitto(tmp_path, login=LOGIN) as port:
        gateway = Gateway(bench, port)
        gateway.until("client.connected")
        for _ in range(4):
            bench.do("time.sleep_ms(11_000); client.poll()")
            gateway.until("not client._pinged")
        assert bench.value("(client.connected, client.problem)") == (True, None)
    gateway.until("not client.connected")
    with running_mosquitto(tmp_path, port, LOGIN):
        bench.do("time.sleep_ms(20_000)")
        gateway.until("client.connected")


def test_a_broker_that_never_answers_holds_nothing_up(bench):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        Gateway(bench, mute.getsockname()[1])
        bench.do("polled = [client]; run(26_000)")
    assert "the broker does not answer" in bench.log


@pytest.mark.parametrize(
    ("name", "trusted", "problem"),
    [
        ("localhost", True, None),
        ("127.0.0.1", True, None),
        ("localhost", False, "not correctly signed"),
        ("other.test", True, "does not match"),
    ],
)
def test_tls_checks_the_authority_and_the_name(bench, tmp_path, name, trusted, problem):
    authority = trustme.CA()
    issued = authority.issue_cert(name)
    issued.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
    issued.private_key_pem.write_to_path(tmp_path / "key.pem")
    ca = (authority if trusted else trustme.CA()).cert_pem.bytes().decode()
    with running_mosquitto(tmp_path, login=LOGIN, tls=(tmp_path / "cert.pem", tmp_path / "key.pem")) as port:
        Gateway(bench, port, "localhost" if name == "other.test" else name, ca=ca).until(
            "client.connected or client.problem"
        )
        assert bench.value("client.connected") == (problem is None)
    assert (problem or "mqtt: connected") in bench.log
