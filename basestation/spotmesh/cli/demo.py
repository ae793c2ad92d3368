"""`spotmesh demo`: from simulated nodes to an alarm, in one command."""

import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from math import inf
from typing import TYPE_CHECKING, Annotated, Any, TextIO

from typer import Option

from spotmesh.cli import options
from spotmesh.cli.output import print_json
from spotmesh.units import count_of, iso

if TYPE_CHECKING:
    from spotmesh_hil.demo import Demo

_TURN = 10
"""Simulated seconds."""
_USUAL_START_SECONDS, _MOST_MADE_UP_SECONDS = 4, 6
_LEAST_SECONDS = 8
"""That the nodes get, however much of the duration went on compiling."""


def demo(
    port: Annotated[int, Option(min=0, max=65535, help="The console's port. 0 takes a free one.")] = 0,
    browser: Annotated[bool, Option(help="Open the console in a browser.")] = True,
    duration: Annotated[
        float | None, Option(min=0, metavar="SECONDS", help="Stop after this long. Default: at Ctrl-C.")
    ] = None,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Watch 60 simulated nodes and a real station find a plume that stays below every fixed limit."""
    began = time.monotonic()
    outcome: dict[str, Any] = {"readings": 0, "rejected": 0, "alarms": []}
    say = partial(_say, sys.stderr if json else sys.stdout, began)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        say("Starting the station. The first run also compiles the scan, which takes some seconds more.")
        from spotmesh_hil.demo import Demo

        show = Demo(seed)
        with show.serving(port):
            try:
                _introduce(show, browser, say)
                _watch(show, began, inf if duration is None else duration, say)
            finally:
                signal.signal(signal.SIGINT, signal.SIG_IGN)  # a second one would leave the folder behind
                outcome = show.outcome()
                readings, alarms = count_of(outcome["readings"], "reading"), len(show.alarms())
                say(f"Stopped after {readings} and {count_of(alarms, 'alarm')}.")
    if json:
        print_json(outcome)


def _say(file: TextIO, began: float, text: str) -> None:
    print(f"{time.monotonic() - began:5.1f} s  {text}", file=file, flush=True)


def _watch(show: "Demo", began: float, duration: float, say: Callable[[str], None]) -> None:
    """Run the nodes no faster than a person can follow, except to make up for a slow start."""
    from spotmesh_hil.demo import SPEED

    end = max(began + duration, time.monotonic() + min(duration, _LEAST_SECONDS))
    due = min(began + _USUAL_START_SECONDS, time.monotonic())
    for _ in _commentary(show, say):
        now = time.monotonic()
        if now >= end:
            return
        time.sleep(max(due - now, 0))
        due = max(due, now - _MOST_MADE_UP_SECONDS) + _TURN / SPEED
        show.simulation.run(_TURN)


def _introduce(show: "Demo", browser: bool, say: Callable[[str], None]) -> None:
    import webbrowser
    from threading import Thread

    from spotmesh_hil.demo import HISTORY, LOSS, NODES, SPEED

    say(f"Console: {show.running.url}  (Ctrl-C to stop)")
    say(f"To acknowledge alarms, sign in once at {show.running.sign_in_url}")
    if browser:  # a browser in the terminal would hold up this thread until it quits
        Thread(target=webbrowser.open, args=[show.running.sign_in_url], daemon=True).start()
    say(f"The station has learnt what is normal from {HISTORY / 3600:g} hours of made-up calm air.")
    say(f"{NODES} nodes start the real firmware, on a radio that loses {LOSS:.0%}. Time runs {SPEED}x.")


def _commentary(show: "Demo", say: Callable[[str], None]) -> Iterator[None]:
    """Says what has changed each time that it is asked for a turn."""
    from spotmesh_hil.demo import LIMIT

    formed, plumes = False, 0
    told: dict[str, str] = {}
    while True:
        if not formed and (depth := show.depth()):
            formed = True
            say(f"The mesh has formed, {depth} hops deep, and reports through the MQTT broker.")
        if show.air.plumes_released(show.simulation.time()) > plumes:
            plumes += 1
            say(f"A plume starts to drift through, at {iso(show.simulation.time() // 60 * 60)}.")
        for alarm in show.alarms():
            if alarm.cleared and told.get(alarm.id) != "cleared":
                say(f"Cleared at {iso(alarm.cleared)}: the {alarm.kind} of {iso(alarm.opened)}.")
            elif not alarm.cleared and told.get(alarm.id) != alarm.kind:
                say(f"{alarm.kind.upper()} at {iso(alarm.opened)}: {alarm.summary}")
                say(f"Sites: {', '.join(alarm.sites)}. Highest reading {show.highest:g}, limit {LIMIT}.")
            told[alarm.id] = "cleared" if alarm.cleared else alarm.kind
        yield
