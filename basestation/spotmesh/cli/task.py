"""`spotmesh task`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from spotmesh.cli.options import Columns, Decimal, EdgesFile, Json, Report, Seed
from spotmesh.cli.output import print_json, print_table, warn
from spotmesh.errors import InputError
from spotmesh.units import parse_distance, parse_duration

if TYPE_CHECKING:
    from spotmesh.network import Network
    from spotmesh.planning.tasking import Survey

_STATION = "From a station"


def task(
    source: Annotated[
        Path, Argument(help="A station's folder, or a table of samples: lat,lon or x,y and value.")
    ],
    count: Annotated[int, Option(min=1, help="How many places to propose.")] = 5,
    start: Annotated[str | None, Option(metavar="LAT,LON", help="Where the way begins (or X,Y).")] = None,
    travel: Annotated[str | None, Option(metavar="2km", help="The longest way, in straight legs.")] = None,
    area: Annotated[
        str | None, Option(metavar="LAT,LON,LAT,LON", help="Corners of the ground to search.")
    ] = None,
    candidates: Annotated[
        Path | None, Option(metavar="FILE", help="The only places that can be sampled.")
    ] = None,
    edges: EdgesFile = None,
    direction: Annotated[Literal["high", "low"], Option(help="What marks the hotspot.")] = "high",
    channel: Annotated[str | None, Option(help="Rate its readings.", rich_help_panel=_STATION)] = None,
    since: Annotated[str, Option(help="Of this long before the last.", rich_help_panel=_STATION)] = "2h",
    alarm: Annotated[
        str | None, Option(metavar="ID", help="Or use its ratings.", rich_help_panel=_STATION)
    ] = None,
    node: Annotated[
        str | None, Option(metavar="SITE", help="Start where it is.", rich_help_panel=_STATION)
    ] = None,
    send: Annotated[bool, Option("--send", help="Send it the waypoints.", rich_help_panel=_STATION)] = False,
    seed: Seed = 0,
    report: Report = None,
    as_json: Json = False,
    decimal: Decimal = None,
    columns: Columns = None,
) -> None:
    """Propose where to sample next to outline a hotspot, and send a mobile node there."""
    from spotmesh.files import Hints, read_network
    from spotmesh.planning import tasking
    from spotmesh.planning.tasking.samples import table_samples

    hints = Hints.from_options("UTC", None, decimal, columns)
    if send and node is None:
        raise InputError("say which node to send to, with --node")
    if source.is_dir():
        samples, given = _from_station(source, channel, alarm, None if start else node, parse_duration(since))
    elif channel or alarm or node:
        raise InputError("--channel, --alarm and --node go with a station's folder")
    else:
        samples, given = table_samples(source, edges, hints)
    given |= {name: _points(text, name, samples) for name, text in (("start", start), ("area", area)) if text}
    given |= {
        "travel": travel and parse_distance(travel),
        "candidates": candidates and read_network(candidates, None, hints),
    }
    survey = tasking.task(samples, count=count, direction=direction, seed=seed, **given)
    if not survey.places:
        warn("no place is within the travel limit")
    elif send and node:
        _send(source, node, survey)
    _show(survey, report, node if send and survey.places else None, as_json)


def _from_station(
    path: Path, channel: str | None, alarm: str | None, node: str | None, span: float
) -> tuple["Network", dict[str, Any]]:
    from spotmesh.planning.tasking.samples import last_position, station_samples
    from spotmesh.planning.tasking.survey import alarm_ratings
    from spotmesh.station.folder import Folder
    from spotmesh.store import Archive
    from spotmesh.triage.sources import station_network

    folder = Folder(path)
    archive = Archive(folder.database)
    network = station_network(folder.network(), archive)
    since = (archive.span() or (0, 0))[1] - span
    given: dict[str, Any] = {"start": last_position(archive, node, since)} if node else {}
    if channel and not alarm:
        samples, values = station_samples(archive, channel, since, network.geographic)
        return samples, given | {"values": values}
    if channel or not alarm:
        raise InputError("give either a --channel or an --alarm")
    if (case := archive.case(alarm)) is None:
        raise InputError(f"there is no alarm {alarm!r}", path)
    return network, given | {"membership": alarm_ratings(case.alarm, network)}


def _points(text: str, name: str, samples: "Network") -> list[list[float]]:
    """People write latitude first."""
    try:
        numbers = [float(part) for part in text.split(",")]
        points = [[a, b] for a, b in zip(numbers[::2], numbers[1::2], strict=True)]
    except ValueError:
        raise InputError(f"--{name} takes pairs of numbers, such as 57.14,-2.09, not {text!r}") from None
    return [point[::-1] for point in points] if samples.geographic else points


def _send(path: Path, node: str, survey: "Survey") -> None:
    from spotmesh.station.control import command
    from spotmesh.station.folder import Folder

    if not survey.samples.geographic:
        raise InputError("waypoints are in degrees, and this station's sites are in x,y")
    points = [place.coordinates for place in survey.places]
    command(Folder(path), "send_waypoints", site=node, who="command line", points=points)


def _show(survey: "Survey", report: Path | None, sent_to: str | None, as_json: bool) -> None:
    if report:
        from spotmesh.planning.tasking.pictures import write_survey

        write_survey(report, survey)
    if as_json:
        print_json(survey.as_json() | {"sent_to": sent_to})
        return
    print_table(*survey.table())
    print(survey.summary)
    if sent_to:
        print(f"The station repeats these waypoints until {sent_to} confirms them.")
