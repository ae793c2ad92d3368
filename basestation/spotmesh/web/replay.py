"""Show a finished replay in the console."""

import sys
import time
import webbrowser
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from spotmesh.detection import Status
from spotmesh.network import Network
from spotmesh.records import Alarm, Readings, Step
from spotmesh.settings import Settings
from spotmesh.station.folder import create_station
from spotmesh.web.server import Running, serve


@contextmanager
def replay_console(
    readings: Readings,
    network: Network,
    settings: Settings,
    port: int = 0,
    *,
    steps: Sequence[Step],
    revisions: Sequence[Alarm],
    status: Status,
) -> Iterator[Running]:
    """A station in a temporary folder, whose clock stands at the recording's end. It pages nobody."""
    end = max([float(readings.received.max(initial=0.0)), *(step.end for step in steps[-1:])])
    with TemporaryDirectory(prefix="spotmesh-replay-") as scratch:
        folder = create_station(Path(scratch) / "station", network)
        with serve(folder.path, port, live=False, settings=settings, clock=lambda: end) as running:
            running.station.replayed = status
            running.station.import_readings(readings)
            running.station.record_history(revisions, steps)
            yield running


def open_console(
    readings: Readings,
    network: Network,
    settings: Settings,
    port: int = 0,
    browser: bool = True,
    *,
    steps: Sequence[Step],
    revisions: Sequence[Alarm],
    status: Status,
) -> None:
    """Serve the replay until Ctrl-C."""
    console = replay_console(
        readings, network, settings, port, steps=steps, revisions=revisions, status=status
    )
    with suppress(KeyboardInterrupt), console as running:
        print(f"The replay is at {running.url} (Ctrl-C to stop)", file=sys.stderr, flush=True)
        if browser:
            webbrowser.open(running.url)
        while True:
            time.sleep(1)
