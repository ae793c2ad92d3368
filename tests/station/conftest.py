import json
import queue
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from spotmesh.station import Station
from spotmesh.station.folder import create_station
from spotmesh.web.server import serve

START = 1_800_000_000.0
LIMITED = '[detection]\nstep = "1min"\n[channels.pm25]\nunit = "ug/m3"\nlimit = 100\n'


class Bench:
    """A station's core in virtual time."""

    def __init__(self, path, config, network):
        self.now, self.folder = START, create_station(path, network, LIMITED + config)
        self.open()

    def open(self):
        self.station = Station(self.folder.path, lambda: self.now, durable=False)

    def crash(self):
        """Let go of the files with nothing more written, and start again."""
        self.station._opened.close()
        self.open()

    def wait(self, seconds):
        self.now += seconds
        return self.station.tick(flush=True)

    def row(self, site, value, **fields):
        return {"time": self.now, "site": site, "channel": "pm25", "value": value} | fields

    def push(self, *rows):
        receipt = self.station.push(rows)
        self.station.tick()
        return receipt.result(0)

    def stored(self):
        return [
            (piece.sites[site], piece.channels[channel], time, value, flags)
            for piece in self.station.archive.readings()
            for site, channel, time, value, flags in zip(
                piece.site, piece.channel, piece.time, piece.value, piece.flags, strict=True
            )
        ]

    def alarms(self, kind="rule"):
        return [case for case in self.station.alarms.recent() if case.alarm.kind == kind]

    def pages(self, route="json"):
        """What a courier would send now."""
        notices = self.station.alarms.outbox.take(route)
        self.station.alarms.outbox.report_sent(notices)
        self.station.tick()
        return [(notice.event, notice.case.alarm.kind) for notice in notices]

    def fill_disk(self):
        """SQLite's own limit on a file's size fails as a full disk does."""
        database = self.station.store.database
        database.execute("CREATE TABLE ballast (data)")
        database.execute(
            "CREATE TRIGGER weigh AFTER INSERT ON records "
            "BEGIN INSERT INTO ballast VALUES (zeroblob(99999)); END"
        )
        database.execute("PRAGMA max_page_count = 1")

    def free_disk(self):
        self.station.store.database.execute("PRAGMA max_page_count = 1000000")
        self.station.store.database.execute("DROP TRIGGER weigh")


@pytest.fixture
def bench(tmp_path):
    made = []

    def make(config="", network=None):
        made.append(Bench(tmp_path / f"station{len(made)}", config, network))
        return made[-1]

    yield make
    for one in made:
        one.station._opened.close()


@pytest.fixture
def stack():
    with ExitStack() as opened:
        yield opened


@pytest.fixture
def live(tmp_path, stack):
    """Start a whole station on free ports. Gives it, and an HTTP client that has its token."""

    def start(config="", network=None, mqtt_port=0):
        path = tmp_path / "live"
        if not path.exists():
            create_station(path, network, LIMITED + config)
        running = stack.enter_context(serve(path, port=0, mqtt_port=mqtt_port))
        headers = {"Authorization": f"Bearer {running.token}"}
        return running, stack.enter_context(
            httpx.Client(base_url=running.url, headers=headers, timeout=120, trust_env=False)
        )

    return start


@pytest.fixture
def mqtt(stack):
    """Connect a client. It has `.refused`, and `.inbox` with the messages of its subscriptions."""

    def connect(port, user=None, password=None, subscribe=(), name="", will=None):
        client, answers = Client(CallbackAPIVersion.VERSION2, name, reconnect_on_failure=False), queue.Queue()
        client.inbox = queue.Queue()
        client.username_pw_set(user, password)
        if will:
            client.will_set(will, "gone")
        client.on_connect = lambda client, _, flags, reason, more: answers.put(reason)
        client.on_subscribe = lambda client, _, number, reasons, more: answers.put(reasons[0])
        client.on_message = lambda client, _, message: client.inbox.put(message)
        client.connect("127.0.0.1", port)
        client.loop_start()
        stack.callback(client.disconnect)
        client.refused = answers.get(timeout=60).is_failure
        for topic in subscribe:
            client.subscribe(topic)
            client.refused |= answers.get(timeout=60).is_failure
        return client

    return connect


@pytest.fixture
def website(stack):
    """A server that notes its requests, and answers with `.status` and `.body` once `.open` is set."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body, status = self.rfile.read(int(self.headers.get("Content-Length", 0))), server.status
            server.requests.append((self.path, status, json.loads(body) if body else dict(self.headers)))
            server.open.wait(120)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(server.body)

        do_GET = do_POST

        def log_message(self, *arguments):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.status, server.body, server.open = [], 200, b"", threading.Event()
    server.address = f"127.0.0.1:{server.server_port}"
    server.open.set()
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    yield server
    server.open.set()
    server.shutdown()
    server.server_close()
