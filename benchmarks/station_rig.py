"""The processes and clients around a station under load, all on loopback."""

import getpass
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager

import psutil
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from benchmarks.station_nodes import acknowledged
from spotmesh_hil.broker import listening, wait_until
from spotmesh_hil.programs import mosquitto
from spotmesh_protocol import frames, topics

RESEND_SECONDS = 10


class Process:
    """One that can be killed and started again."""

    def __init__(self, *command):
        self._command, self.child = [str(part) for part in command], None

    def start(self):
        self.child = subprocess.Popen(self._command, stdout=subprocess.PIPE, stderr=self._log)

    def first_line(self):
        if not (line := self.child.stdout.readline().decode()):
            self._log.seek(0)
            raise RuntimeError(f"{' '.join(self._command)} did not start:\n{self._log.read().decode()}")
        return line

    def work(self):
        """CPU seconds so far."""
        return sum(psutil.Process(self.child.pid).cpu_times()[:2])

    def settle(self):
        """Wait until it is up, and has finished compiling."""
        line, before = self.first_line(), -1.0
        while self.work() - before > 0.03:
            before = self.work()
            time.sleep(1)
        return line

    def kill(self):
        with self.child:
            self.child.kill()

    def __enter__(self):
        self._log = tempfile.TemporaryFile()
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        self._log.close()


def station_process(folder, mqtt_port):
    """Its first line of output says that it is up."""
    return Process(
        sys.executable, "-m", "spotmesh", "run", folder.path, "--port", 0, "--mqtt-port", mqtt_port
    )


@contextmanager
def mosquitto_process(scratch, port):
    config = scratch / "mosquitto.conf"
    lines = [f"user {getpass.getuser()}", f"listener {port} 127.0.0.1", "allow_anonymous true"]
    config.write_text(
        "\n".join([*lines, "set_tcp_nodelay true", "max_queued_messages 50000", "log_dest none", ""])
    )
    with Process(mosquitto(), "-c", config) as process:
        wait_until(lambda: listening(port), "Mosquitto")
        yield process


@contextmanager
def client(port, topic, on_message, login=None):
    link = Client(CallbackAPIVersion.VERSION2)
    link.username_pw_set(*login or [None])
    link.reconnect_delay_set(0.2, 0.2)
    link.on_connect = lambda *_: link.subscribe(topic)
    link.on_message = lambda link, _, message: on_message(message)
    link.connect("127.0.0.1", port)
    link.loop_start()
    try:
        wait_until(link.is_connected, "the broker")
        yield link
    finally:
        link.disconnect()
        link.loop_stop()


class Gateway:
    """Keeps each frame, and sends it again, until it is acknowledged."""

    def __init__(self):
        self.link, self.pending, self.answered = None, {}, 0.0

    def hear(self, message):
        self.answered = time.perf_counter()
        for tag in acknowledged(message.payload):
            self.pending.pop(tag, None)

    def send(self, bundle):
        self.pending[frames.tag_of(bundle)] = bundle
        self.link.publish(topics.up(1), bundle)

    def resend(self):
        for bundle in self.pending.copy().values():
            self.link.publish(topics.up(1), bundle)

    def drain(self, most=0, seconds=300):
        """Wait until few frames are unanswered."""
        began = sent = time.perf_counter()
        while len(self.pending) > most:
            time.sleep(0.005)
            if time.perf_counter() - max(sent, self.answered) > RESEND_SECONDS:
                self.resend()
                sent = time.perf_counter()
            if time.perf_counter() - began > seconds:
                raise TimeoutError(f"{len(self.pending)} frames were never acknowledged")


@contextmanager
def gateway(port, login=None):
    found = Gateway()
    with client(port, topics.down(1), found.hear, login) as found.link:
        yield found
