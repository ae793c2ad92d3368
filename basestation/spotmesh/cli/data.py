"""Getting readings into a station, out of it, and copied."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from spotmesh.cli.options import ChannelName, Columns, DateOrder, Decimal, Folder, Json, Recordings, Timezone
from spotmesh.cli.output import print_json, progress_bar, warn
from spotmesh.errors import InputError
from spotmesh.units import count_of

Moment = Annotated[str | None, Option(metavar="TIME", help="ISO 8601, or how long ago: 7d.")]


def import_(
    folder: Folder,
    recordings: Recordings,
    channel: ChannelName = None,
    learn: Annotated[bool, Option(help="Let detection learn what is normal from it.")] = True,
    as_json: Json = False,
    timezone: Timezone = "UTC",
    date_order: DateOrder = None,
    decimal: Decimal = None,
    columns: Columns = None,
) -> None:
    """Store past readings and learn from them. They raise no alarm, and a second import adds nothing."""
    from spotmesh.files import Hints, read_readings
    from spotmesh.ingest.polling import on_the_map
    from spotmesh.station import folder as folders
    from spotmesh.station.importing import import_history

    station = folders.Folder(folder)
    network, hints = station.network(), Hints.from_options(timezone, date_order, decimal, columns)
    recording = read_readings(recordings, hints, channel, network.sites)
    for note in recording.notes:
        warn(note)
    if recording.readings.position is not None and recording.network.geographic != network.geographic:
        warn("positions are left out: the station's sites and these rows mix lat,lon with x,y")
    readings = on_the_map(recording, network)
    receipt, learnt = import_history(station, readings, progress_bar, learn=learn)
    receipt.rejected += recording.rejected
    if as_json:
        print_json(receipt.as_json())
        return
    print(f"Stored {count_of(receipt.stored, 'reading')}.", end="")
    print(f" {receipt.duplicates:,} were there already." if receipt.duplicates else "")
    for cause, count in receipt.rejected.items():
        print(f"Left out, {cause}: {count:,}")
    # Live readings and limits must use the same names, or what was learnt does not apply to them.
    print(f"{count_of(len(readings.sites), 'site')}, on the channels: {', '.join(readings.channels)}.")
    if learnt:
        print(learnt)


def export(
    folder: Folder,
    what: Annotated[Literal["readings", "alarms"], Argument(metavar="readings|alarms")],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Default: standard output.")
    ] = None,
    form: Annotated[
        Literal["csv", "geojson"] | None, Option("--format", help="Default: by FILE's name, or csv.")
    ] = None,
    since: Moment = None,
    until: Moment = None,
    site: Annotated[list[str] | None, Option(help="Only these sites.")] = None,
    channel: Annotated[list[str] | None, Option(help="Only these channels.")] = None,
) -> None:
    """Write out readings or alarms, also while the station runs."""
    from spotmesh.station import folder as folders
    from spotmesh.station.exporting import Selection, export_table

    station = folders.Folder(folder)
    selection = Selection(_moment(since), _moment(until), site or (), channel or ())
    geojson = form == "geojson" or (
        form is None and output is not None and output.suffix in (".geojson", ".json")
    )
    if output and station.owns(output):
        raise InputError("this is one of the station's own files", output)
    write = export_table(station, what, selection, geojson=geojson)
    with open(output or sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=bool(output)) as file:
        write(file)


def _moment(text: str | None) -> float | None:
    import time
    from datetime import UTC, datetime

    from spotmesh.units import parse_duration

    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        try:
            return time.time() - parse_duration(text)
        except InputError:
            raise InputError(
                f"{text!r} is neither a time, such as 2026-03-01T12:00Z, nor a duration: 7d"
            ) from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def backup(folder: Folder, target: Annotated[Path, Argument(metavar="COPY", help="A new folder.")]) -> None:
    """Copy a station, also while it runs. The copy can be run as it is, and holds the secrets."""
    from spotmesh.station import folder as folders
    from spotmesh.station.backup import back_up

    print(f"Copied {back_up(folders.Folder(folder), target) / 2**20:,.1f} MB to {target}.")
