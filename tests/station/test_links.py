import getpass
import json
import os
import select
import shutil
import socket
import subprocess
import time
import tty
from pathlib import Path

import pytest
import trustme

from benchmarks.station_nodes import acknowledged, enroll
from benchmarks.station_rig import Process
from spotmesh.station import Station
from spotmesh.station.folder import create_station
from spotmesh.station.runner import Runner
from spotmesh_hil.broker import free_port, listening, running_mosquitto, wait_until
from spotmesh_hil.programs import mosquitto
from spotmesh_protocol import frames, serial, topics


def next_on(client, prefix):
    while not (message := client.inbox.get(timeout=120)).topic.startswith(prefix):
        pass
    return message


def trouble_of(running, name):
    return next(
        (problem.message for problem in running.station.problems() if problem.name.startswith(name)), ""
    )


def exchange(gateway, node, value=100):
    """Send a frame until it is acknowledged, as a node does."""
    bundle = node.bundle((time.time(), [value, 0, 0]))
    wait_until(lambda: gateway.publish(topics.up(1), bundle) and not gateway.inbox.empty(), "an answer")
    assert frames.tag_of(bundle) in acknowledged(gateway.inbox.get().payload)


def test_a_burst_that_fills_many_reads_of_the_socket_arrives_whole_and_in_order(live, mqtt, monkeypatch):
    monkeypatch.setattr("spotmesh.ingest.mqtt.RECEIVE_BYTES", 301)
    running, _ = live('[[devices]]\ntopic = "farm/{site}"\n')
    heard, sent = [], [bytes([size % 256]) * size for size in range(0, 700, 7)]
    monkeypatch.setattr(running.station, "receive_message", lambda _, payload, kept: heard.append(payload))
    device = mqtt(running.mqtt_port, "device", running.station.folder.secrets().broker["device"])
    for payload in sent:
        device.publish("farm/a", payload)
    wait_until(lambda: len(heard) == len(sent), "every message")
    assert heard == sent


def test_a_frame_through_the_embedded_broker_becomes_an_alarm_on_it(live, mqtt):
    running, _ = live()
    passwords, port = running.station.folder.secrets().broker, running.mqtt_port
    home = mqtt(port, "device", passwords["device"], ["homeassistant/binary_sensor/+/alarm/config"])
    discovery = json.loads(home.inbox.get(timeout=60).payload)
    assert discovery["value_template"] == "{{ value_json.alarm }}"
    status = mqtt(port, "device", passwords["device"], [discovery["availability_topic"]])
    assert status.inbox.get(timeout=60).payload == b"online"
    listener = mqtt(port, "device", passwords["device"], ["spotmesh/alarms/#", "spotmesh/cap"])
    exchange(
        mqtt(port, "gateway", passwords["gateway"], [topics.down(1)]),
        enroll(running.station.folder, ["a/#"])[0],
        1500,
    )
    alarm = json.loads(next_on(listener, "spotmesh/alarms/").payload)
    assert (alarm["event"], alarm["kind"], alarm["sites"]) == ("opened", "rule", ["a/#"])
    assert b"<msgType>Alert</msgType>" in next_on(listener, "spotmesh/cap").payload
    home.subscribe(discovery["state_topic"])
    wait_until(lambda: json.loads(next_on(home, "spotmesh/state").payload)["alarm"] == "ON", "the summary")


def test_the_embedded_broker_takes_only_its_own_users_each_in_their_place(live, mqtt):
    running, _ = live('[[devices]]\npreset = "esphome"\n')
    passwords, port = running.station.folder.secrets().broker, running.mqtt_port
    listener = mqtt(port, "station", passwords["station"], ["spotmesh/alarms/#", "end"], name="listener")
    for user, password in (
        (None, None),
        ("device", "wrong"),
        ("station", passwords["device"]),
        ("device", passwords["device"]),
    ):
        assert mqtt(port, user, password, name="listener").refused
    assert mqtt(port, "gateway", passwords["gateway"], ["#"]).refused
    assert mqtt(port, "device", passwords["device"], will="spotmesh/status").refused
    device = mqtt(port, "device", passwords["device"])
    for topic in ("spotmesh/alarms/forged", "end", "shed/sensor/pm25/state"):
        device.publish(topic, "5")
    device.disconnect()
    assert listener.inbox.get(timeout=60).topic == "end"
    wait_until(running.station.waiting, "the message sent just before leaving")


def test_the_embedded_broker_hangs_up_on_an_oversized_packet(live):
    with socket.create_connection(("127.0.0.1", live()[0].mqtt_port), timeout=60) as connection:
        connection.sendall(b"\x10\xff\xff\xff\x7f")
        assert connection.recv(10) == b""


def test_the_station_waits_for_an_outside_broker_and_comes_back_to_it(live, mqtt, tmp_path):
    port, login = free_port(), ("pumps", "secret")
    running, _ = live(f'[mqtt]\nhost = "127.0.0.1"\nport = {port}\nusername = "pumps"\npassword = "secret"\n')
    (node,) = enroll(running.station.folder, ["a"])
    for visit in ("first", "second"):
        wait_until(lambda: trouble_of(running, "broker"), "the broker to be missed")
        (tmp_path / visit).mkdir()
        with running_mosquitto(tmp_path / visit, port, login):
            exchange(mqtt(port, *login, [topics.down(1)]), node)
    assert running.station.archive.count() == 6


@pytest.mark.parametrize(
    ("name", "trusted", "cause"),
    [("127.0.0.1", True, ""), ("127.0.0.1", False, "issuer"), ("other.example", True, "mismatch")],
)
def test_tls_verifies_the_brokers_certificate(tmp_path, name, trusted, cause):
    authority = trustme.CA()
    authority.issue_cert(name).private_key_and_cert_chain_pem.write_to_path(pem := tmp_path / "broker.pem")
    (authority if trusted else trustme.CA()).cert_pem.write_to_path(tmp_path / "ca.pem")
    with running_mosquitto(tmp_path, tls=(pem, pem)) as port:
        config = (
            f"[mqtt]\nhost = \"127.0.0.1\"\nport = {port}\ntls = true\nca_file = '{tmp_path / 'ca.pem'}'\n"
        )
        with (
            Station(create_station(tmp_path / "station", config=config).path) as station,
            Runner(station) as runner,
        ):
            wait_until(
                lambda: cause in runner.link.trouble if cause else runner.link.trouble is None,
                "the handshake",
            )
            assert runner.link.subscribed.is_set() == (not cause)


def test_the_embedded_broker_speaks_tls(tmp_path):
    trustme.CA().issue_cert("pumps.local").private_key_and_cert_chain_pem.write_to_path(
        pem := tmp_path / "broker.pem"
    )
    folder = create_station(tmp_path / "station", config=f"[mqtt]\ncert_file = '{pem}'\nkey_file = '{pem}'\n")
    with Station(folder.path) as station, Runner(station, mqtt_port=0) as runner:
        assert runner.link.subscribed.wait(60)
        assert runner.link.login.tls


def test_a_serial_gateway_survives_unplugging(live, tmp_path):
    device = tmp_path / "ttyUSB0"
    running, _ = live(f"[[serial]]\ndevice = '{device}'\n")
    (node,) = enroll(running.station.folder, ["a"])
    for _ in range(2):
        wait_until(lambda: trouble_of(running, "serial"), "the port to be missed")
        board, port = os.openpty()
        tty.setraw(port)
        device.symlink_to(os.ttyname(port))
        wait_until(lambda: not trouble_of(running, "serial"), "the port to open")
        bundle, reader, answers = node.bundle((time.time(), [1, 2, 3])), serial.LineReader(), []
        os.write(board, b"a line of the board's log\r\n" + serial.encode_line(bundle))
        while not answers and select.select([board], [], [], 60)[0]:
            answers = reader.feed(os.read(board, 1000))
        assert acknowledged(answers[0]) == [frames.tag_of(bundle)]
        device.unlink()
        os.close(board)
        os.close(port)
    assert running.station.archive.count() == 6


def test_the_mosquitto_config_in_the_docs_works(live, mqtt, tmp_path, stack):
    folder, port = create_station(tmp_path / "live", config='mqtt.host = "127.0.0.1"'), free_port()
    deploy, passwords = Path(__file__).parents[2] / "docs" / "deploy", folder.secrets().broker
    (users := tmp_path / "spotmesh.passwords").write_text("".join(f"{u}:{p}\n" for u, p in passwords.items()))
    subprocess.run([mosquitto().parents[1] / "bin/mosquitto_passwd", "-U", users], check=True)
    shutil.copy(deploy / "mosquitto.acl", tmp_path / "spotmesh.acl")
    config = (deploy / "mosquitto.conf").read_text().replace("/etc/mosquitto", str(tmp_path))
    config = config.replace("listener 1883", f"user {getpass.getuser()}\nlistener {port} 127.0.0.1")
    (tmp_path / "mosquitto.conf").write_text(config)
    stack.enter_context(Process(mosquitto(), "-c", tmp_path / "mosquitto.conf"))
    wait_until(lambda: listening(port), "Mosquitto")
    live(mqtt_port=port)
    assert mqtt(port).refused
    exchange(mqtt(port, "gateway", passwords["gateway"], [topics.down(1)]), enroll(folder, ["a"])[0])


def test_acknowledgements_get_through_a_flood_on_the_embedded_broker(live, mqtt):
    running, _ = live('[storage]\ncommit_every = "10ms"\n')
    station, count = running.station, 2000
    (node,) = enroll(station.folder, ["a"])
    gateway = mqtt(running.mqtt_port, "gateway", station.folder.secrets().broker["gateway"], [topics.down(1)])
    exchange(gateway, node)
    bundles = [node.bundle((time.time(), [1, 2, 3])) for _ in range(count)]
    for bundle in bundles:
        gateway.publish(topics.up(1), bundle)
    pending = set(map(frames.tag_of, bundles))
    while pending:
        pending -= set(acknowledged(gateway.inbox.get(timeout=120).payload))
    assert station.archive.count() == 3 * (count + 1)
