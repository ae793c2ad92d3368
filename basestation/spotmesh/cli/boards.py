"""`spotmesh hil boards` and `spotmesh hil replay`."""

import shlex
import signal
import sys
import time
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, Annotated
from zoneinfo import ZoneInfo

from typer import Exit, Option

from spotmesh.cli import options
from spotmesh.cli.output import print_json, print_table, progress_bar, warn
from spotmesh.errors import InputError, suggestion
from spotmesh.units import count_of, iso

if TYPE_CHECKING:
    from spotmesh.records import Readings
    from spotmesh_hil.replay import Outcome


def boards(
    folder: options.Folder,
    count: Annotated[int, Option(min=1, max=32, help="How many boards.")] = 3,
    duration: Annotated[float | None, Option(min=0, metavar="SECONDS", help="Stop after this long.")] = None,
    json: options.Json = False,
) -> None:
    """Start virtual boards, wired as the station's settings say, to try `spotmesh flash` on."""
    from spotmesh.station.folder import Folder
    from spotmesh_hil.boards.bench import Bench

    bench = Bench(Folder(folder), count)
    # Even when terminated it must tidy up: a port left behind would come to name another terminal.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), bench.powered() as devices:
        if json:
            print_json({"devices": devices})
        else:
            _introduce(str(folder), devices)
        sys.stdout.flush()
        began = time.monotonic()
        while duration is None or time.monotonic() < began + duration:
            time.sleep(0.5)
            bench.tend()


def _introduce(folder: str, devices: list[str]) -> None:
    print("These virtual boards run until Ctrl-C. In another terminal:\n")
    for device in devices:
        print(" ", shlex.join(["spotmesh", "flash", folder, "SITE", "--device", device]))
    print("\nAdd --gateway serial or --gateway wifi for one of them.")


def replay(
    readings: options.Recordings,
    sites: options.SitesFile = None,
    edges: options.EdgesFile = None,
    config: options.ConfigFile = None,
    channel: options.ChannelName = None,
    step: Annotated[str | None, Option(metavar="1h", help="Length of a step.")] = None,
    false_alarms: Annotated[str | None, Option(metavar="1/7d", help="How often you accept one.")] = None,
    start: Annotated[str | None, Option(metavar="TIME", help="Leave out what is earlier.")] = None,
    end: Annotated[str | None, Option(metavar="TIME", help="Leave out this time and what is later.")] = None,
    site: Annotated[list[str] | None, Option(help="Only this site. May be repeated.")] = None,
    device: Annotated[
        list[str] | None, Option(metavar="PORT", help="A real board, to play one site. May be repeated.")
    ] = None,
    json: options.Json = False,
    timezone: options.Timezone = "UTC",
    date_order: options.DateOrder = None,
    decimal: options.Decimal = None,
    columns: options.Columns = None,
) -> None:
    """Feed a recording through boards and a station. Exits 1 unless the alarms equal `spotmesh replay`'s."""
    from spotmesh.detection import network_for, overridden
    from spotmesh.files import Hints, read_network, read_readings
    from spotmesh.settings import load_settings
    from spotmesh_hil.replay import replay_on_boards

    settings = overridden(load_settings(config), step=step, false_alarms=false_alarms)
    hints = Hints.from_options(timezone, date_order, decimal, columns)
    network = read_network(sites, edges, hints)
    recording = read_readings(readings, hints, channel, network.sites)
    for note in recording.notes:
        warn(note)
    chosen = _slice(recording.readings, _moment(start, timezone), _moment(end, timezone), site or [])
    with progress_bar("Replaying") as progress:
        network = network_for(network, recording.network)
        outcome = replay_on_boards(chosen, network, settings, device or (), warn, progress)
    if json:
        print_json({"rejected": recording.rejected.total()} | outcome.as_json())
    else:
        _show(outcome)
    raise Exit(0 if outcome.equal else 1)


def _moment(text: str | None, timezone: str) -> float | None:
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise InputError(f"{text!r} is not a time such as 2026-03-01 or 2026-03-01T12:00") from None
    return moment.replace(tzinfo=moment.tzinfo or ZoneInfo(timezone)).timestamp()


def _slice(readings: "Readings", start: float | None, end: float | None, sites: list[str]) -> "Readings":
    import numpy as np

    for unknown in set(sites) - set(readings.sites):
        raise InputError(f"there is no site {unknown!r}: {suggestion(unknown, readings.sites)}")
    kept = (readings.time >= (start or -np.inf)) & (readings.time < (end or np.inf))
    if sites:
        kept &= np.isin(readings.site, [readings.sites.index(site) for site in sites])
    return readings[kept]


def _show(outcome: "Outcome") -> None:
    alarms = sorted(outcome.alarms + outcome.missing, key=lambda alarm: alarm.opened)
    rows = [
        (
            iso(alarm.opened),
            alarm.kind,
            "plain replay only"
            if alarm in outcome.missing
            else "boards only"
            if alarm in outcome.extra
            else "both",
            alarm.summary,
        )
        for alarm in alarms
    ]
    if rows:
        print_table(("Opened", "Kind", "Raised by", "What"), rows)
    differing = len(outcome.missing + outcome.extra)
    print(
        f"{count_of(outcome.readings, 'reading')} went through {count_of(outcome.boards, 'board')} and raised"
        f" {count_of(len(outcome.alarms), 'alarm')}:",
        f"{differing} differ from a plain replay." if differing else "the same as a plain replay.",
    )
