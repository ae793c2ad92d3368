"""`spotmesh track`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from spotmesh.cli.options import (
    ChannelName,
    Columns,
    ConfigFile,
    DateOrder,
    Decimal,
    EdgesFile,
    Json,
    Report,
    SitesFile,
    Timezone,
)
from spotmesh.cli.output import print_json, print_table, progress_bar, warn

if TYPE_CHECKING:
    from spotmesh.files import Hints
    from spotmesh.network import Network
    from spotmesh.records import Alarm
    from spotmesh.triage.tracks import Track

LARGEST_LIST = 20_000_000
"""Bytes. A larger file is taken to hold readings, which saves reading it twice."""


def track(
    source: Annotated[
        list[Path],
        Argument(
            metavar="SOURCE...", help="A station's folder, readings, or a table of raised sites: time,site."
        ),
    ],
    sites: SitesFile = None,
    edges: EdgesFile = None,
    flow: Annotated[bool, Option(help="Edges run downstream, from a to b.")] = True,
    config: ConfigFile = None,
    channel: ChannelName = None,
    report: Report = None,
    as_json: Json = False,
    timezone: Timezone = "UTC",
    date_order: DateOrder = None,
    decimal: Decimal = None,
    columns: Columns = None,
) -> None:
    """Follow hotspots over time: type, heading, speed, likely source and the sites downstream."""
    from spotmesh.files import Hints, read_network, read_table
    from spotmesh.triage import sources, tracking

    hints = Hints.from_options(timezone, date_order, decimal, columns)
    network, first = read_network(sites, edges, hints), source[0]
    small = len(source) == 1 and first.is_file() and first.stat().st_size < LARGEST_LIST
    if small and sources.lists_raised_sites(table := read_table(first, hints)):
        tracks = tracking.track(sources.raised_sites(table, network), network, flow=flow)
    else:
        is_station = (first / "spotmesh.db").is_file()
        histories, network = (
            _stored(first, channel) if is_station else _replayed(source, network, config, channel, hints)
        )
        tracks = list(tracking.track_alarms(histories, network, flow=flow).values())
    _show(tracks, network, report, as_json)


def _stored(path: Path, channel: str | None) -> tuple[list[list["Alarm"]], "Network"]:
    from spotmesh.station.folder import Folder
    from spotmesh.store import Archive
    from spotmesh.triage.sources import station_histories, station_network

    folder = Folder(path)
    archive = Archive(folder.database)
    return station_histories(archive, channel), station_network(folder.network(), archive)


def _replayed(
    files: list[Path], listed: "Network", config: Path | None, channel: str | None, hints: "Hints"
) -> tuple[list[list["Alarm"]], "Network"]:
    from spotmesh import detection
    from spotmesh.files import read_readings
    from spotmesh.settings import load_settings
    from spotmesh.triage.sources import histories_of, placed

    settings, recording = load_settings(config), read_readings(files, hints, channel, listed.sites)
    network = detection.network_for(listed, recording.network)
    with progress_bar("Replaying") as progress:
        result = detection.replay(recording.readings, network, settings, progress=progress)
    for note in recording.notes:
        warn(note)
    return histories_of(result.changes), placed(network, recording.network)


def _show(tracks: list["Track"], network: "Network", report: Path | None, as_json: bool) -> None:
    from spotmesh.triage.tracks import table_of

    tracks.sort(key=lambda found: found.path[0].time)
    if report:
        from spotmesh.triage.pictures import write_tracks

        write_tracks(report, tracks, network)
    if as_json:
        print_json({"tracks": [found.as_json() for found in tracks]})
    elif tracks:
        print_table(*table_of(tracks))
    else:
        print("No hotspots.")
