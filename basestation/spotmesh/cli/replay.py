"""`spotmesh replay`."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated

from typer import Option

from spotmesh.cli import options
from spotmesh.cli.output import print_json, print_table, progress_bar, warn
from spotmesh.errors import InputError, suggestion
from spotmesh.units import count_of, describe_duration, iso

if TYPE_CHECKING:
    from spotmesh.detection import Replay
    from spotmesh.records import Step
    from spotmesh.settings import Settings

DIRECTIONS = ("rise", "fall", "both")


def replay(
    readings: options.Recordings,
    sites: options.SitesFile = None,
    edges: options.EdgesFile = None,
    config: options.ConfigFile = None,
    channel: options.ChannelName = None,
    step: Annotated[
        str | None, Option(metavar="1h", help="Length of a step. Default: the sampling interval.")
    ] = None,
    false_alarms: Annotated[
        str | None, Option(metavar="1/7d", help="How often you accept a false alarm.")
    ] = None,
    direction: Annotated[
        str | None, Option(metavar="rise|fall|both", help="Which way to watch the channels.")
    ] = None,
    faults: Annotated[bool, Option("--faults", help="List the notices about sensors' health too.")] = False,
    console: Annotated[bool, Option("--console", help="Then browse the result in the console.")] = False,
    port: Annotated[int, Option(min=0, max=65535, help="Of that console. Default: any free one.")] = 0,
    browser: Annotated[bool, Option(help="Open that console in a browser.")] = True,
    as_json: options.Json = False,
    timezone: options.Timezone = "UTC",
    date_order: options.DateOrder = None,
    decimal: options.Decimal = None,
    columns: options.Columns = None,
) -> None:
    """Run a recording through the detection that a live station runs, and list its alarms."""
    from spotmesh import detection
    from spotmesh.files import Hints, read_network, read_readings
    from spotmesh.settings import load_settings

    settings = _settings(load_settings(config), step, false_alarms, direction)
    hints = Hints.from_options(timezone, date_order, decimal, columns)
    network = read_network(sites, edges, hints)
    recording = read_readings(readings, hints, channel, network.sites)
    network = detection.network_for(network, recording.network)
    steps: list[Step] = []
    with progress_bar("Replaying") as progress:
        result = detection.replay(
            recording.readings,
            network,
            settings,
            interval=settings.nodes.sample_every,
            progress=progress,
            on_step=steps.append if console else None,
        )
    for note in (*recording.notes, *result.status.notes):
        warn(note)
    if as_json:
        print_json({"readings": result.readings, "rejected": recording.rejected.total()} | result.as_json())
    else:
        _print(result, faults)
    if console:
        from spotmesh.web.replay import open_console

        open_console(
            recording.readings,
            network,
            settings,
            port,
            browser,
            steps=steps,
            revisions=result.changes,
            status=result.status,
        )


def _settings(
    settings: "Settings", step: str | None, false_alarms: str | None, direction: str | None
) -> "Settings":
    from spotmesh.detection import overridden

    if direction is not None and direction not in DIRECTIONS:
        raise InputError(f"there is no direction {direction!r}: {suggestion(direction, DIRECTIONS)}")
    return overridden(settings, step=step, false_alarms=false_alarms, direction=direction)


def _print(result: "Replay", with_faults: bool) -> None:
    status, kinds = result.status, Counter(alarm.kind for alarm in result.alarms)
    rows = [
        (
            iso(alarm.opened),
            "still open" if alarm.cleared is None else describe_duration(alarm.cleared - alarm.opened),
            alarm.kind + " (late)" * alarm.late,
            alarm.summary,
        )
        for alarm in result.alarms
        if with_faults or alarm.kind != "fault"
    ]
    if rows:
        print_table(("Opened", "Lasted", "Kind", "What"), rows)
    steps = f" in {count_of(status.steps, 'step')} of {describe_duration(status.step)}" if status.step else ""
    print(f"{count_of(result.readings, 'reading')}{steps}. {status.summary}")
    parts = ", ".join(f"{kinds[kind]} {kind}" for kind in ("hotspot", "regional", "spike"))
    print(f"Statistical alarms: {parts}; the budget allows {status.allowed:.1f} false ones in this time.")
    hint = " (--faults lists them)" if kinds["fault"] and not with_faults else ""
    print(
        f"Fixed limits: {count_of(kinds['rule'], 'alarm')}. "
        f"Sensor health: {count_of(kinds['fault'], 'notice')}{hint}."
    )
