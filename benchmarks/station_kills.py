"""Kill the station and its broker at random under load, then count what was lost or doubled."""

import json
import re
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from random import Random

from benchmarks.harness import figure
from benchmarks.station_nodes import enroll
from benchmarks.station_rig import gateway, mosquitto_process, station_process
from spotmesh.station.folder import create_station
from spotmesh.store import Archive
from spotmesh_hil.broker import free_port, wait_until

NODES, ROUNDS_A_SECOND = 50, 4
CONFIG = """
detection.step = "5s"
mqtt.host = "127.0.0.1"
channels.probe = {{limit = 10, direction = "none"}}
rules = [{{channel = "probe", window = "1s"}}]
notify = [{{url = "json://127.0.0.1:{port}", kinds = ["rule"], all_clear = false}}]
"""


@contextmanager
def pager(messages):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            messages.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["message"])
            self.send_response(200)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


def keep_sending(link, nodes, sent, stopping):
    """Every reading has a value of its own. Each two seconds, all that is unanswered goes again."""
    while not stopping.wait(1 / ROUNDS_A_SECOND):
        for node in nodes:
            link.send(node.bundle((time.time(), [len(sent)])))
            sent.append(len(sent))
        if len(sent) % (2 * NODES * ROUNDS_A_SECOND) == 0:
            link.resend()


def kill_at_random(count, station, broker, link, probes):
    random = Random(0)
    for probe in probes[:count]:
        # One kill in five falls while the station is still starting.
        if random.random() < 0.8:
            link.drain(NODES * ROUNDS_A_SECOND * 2)
        time.sleep(random.uniform(0, 1))
        link.send(probe.bundle((time.time(), [50])))
        time.sleep(random.choice([random.uniform(0, 0.08), random.uniform(0, 1)]))
        for victim in random.choice([[station], [broker], [station, broker]]):
            victim.kill()
            victim.start()
        link.send(probe.bundle((time.time(), [1])))


def kills(full):
    count, sent, messages, stopping = 100 if full else 5, [], [], threading.Event()
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        scratch, port = Path(name), free_port()
        folder = create_station(
            scratch / "station", config=CONFIG.format(port=stack.enter_context(pager(messages)))
        )
        nodes = enroll(folder, [f"n{number}" for number in range(NODES)], [("count", 0)])
        probes = enroll(folder, [f"p{number}" for number in range(count)], [("probe", 0)])
        broker = stack.enter_context(mosquitto_process(scratch, port))
        station, link = stack.enter_context(station_process(folder, port)), stack.enter_context(gateway(port))
        load = threading.Thread(target=keep_sending, args=(link, nodes, sent, stopping))
        load.start()
        stack.callback(stopping.set)
        kill_at_random(count, station, broker, link, probes)
        stopping.set()
        load.join()
        link.resend()
        link.drain()
        archive = Archive(folder.database)
        wait_until(
            lambda: all(route != "json" for route, *_ in archive.records("notice").values()), "the last pages"
        )
        report(archive, count, sent, messages)


def report(archive, count, sent, messages):
    stored = Counter(
        value for n in range(NODES) for value in archive.history(f"n{n}", "count").value.tolist()
    )
    alarms = [case.alarm.id for case in archive.cases() if case.alarm.kind == "rule"]
    told = [alarm for alarm in alarms if any(entry.action == "notified" for entry in archive.audit(alarm))]
    named = {
        part.site for alarm in told for revision in archive.revisions(alarm) for part in revision.evidence
    }
    paged = Counter(re.findall(r"/alarms/(\S+)", "\n".join(messages)))
    figure(
        f"acknowledged readings lost, of {len(sent):,}, in {count} kills",
        len(set(sent) - set(stored)),
        goal="0",
    )
    figure("readings stored twice", stored.total() - len(stored), goal="0")
    figure(f"over-limit readings in no alarm that was sent, of {count}", count - len(named), goal="0")
    figure(f"alarms paged twice, of {len(alarms)}", paged.total() - len(paged))
