"""Alarms from the command line, whether or not the station is running."""

from typing import Annotated, Any, Literal

from typer import Argument, Option, Typer
from typer.core import TyperGroup

from spotmesh.cli.options import Folder, Json
from spotmesh.cli.output import print_json, print_table
from spotmesh.errors import InputError
from spotmesh.units import iso, parse_duration

AlarmId = Annotated[str, Argument(metavar="ALARM", help="Its id, from `spotmesh alarms DIR`.")]


class _ListByDefault(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        return super().resolve_command(ctx, args if args[0] in self.commands else ["list", *args])


alarms = Typer(
    cls=_ListByDefault, no_args_is_help=True, help="List, acknowledge, annotate and silence alarms."
)


def _act(folder: Folder, action: str, **arguments: Any) -> Any:
    from spotmesh.station import folder as folders
    from spotmesh.station.control import command, operator

    return command(folders.Folder(folder), action, who=operator(), **arguments)


@alarms.command("list")
def list_(
    folder: Folder,
    cleared: Annotated[int, Option(min=0, metavar="N", help="Show the latest N cleared ones too.")] = 0,
    as_json: Json = False,
) -> None:
    """The open alarms and the silences. `list` may be left out."""
    from spotmesh.station import folder as folders
    from spotmesh.station.control import status_of
    from spotmesh.store import Archive

    station = folders.Folder(folder)
    found = status_of(station)
    shown, silences = found["alarms"], found["silences"]
    if cleared:
        cases = Archive(station.database).cases(limit=cleared + len(shown))
        shown += [case.as_json() for case in cases if case.state == "cleared"][:cleared]
    if as_json:
        print_json({"alarms": shown, "silences": silences})
        return
    columns = ("id", "opened", "severity", "state", "summary")
    print_table(columns, ([one[name] for name in columns] for one in shown)) if shown else print(
        "No alarm is open."
    )
    if silences:
        rows = (
            (one["id"], one["until"], ", ".join(one["sites"]) or "all", one["who"], one["reason"])
            for one in silences
        )
        print_table(("id", "until", "sites", "by", "reason"), rows, "Silences")


@alarms.command()
def show(folder: Folder, alarm: AlarmId, as_json: Json = False) -> None:
    """One alarm with its audit trail."""
    from spotmesh.station import folder as folders
    from spotmesh.store import Archive

    archive = Archive(folders.Folder(folder).database)
    if not (case := archive.case(alarm)):
        raise InputError(f"there is no alarm {alarm!r}")
    trail = [entry._asdict() | {"time": iso(entry.time)} for entry in archive.audit(alarm)]
    if as_json:
        print_json(case.as_json() | {"audit": trail})
        return
    print(f"{case.alarm.severity.capitalize()} {case.alarm.kind}, {case.state}. {case.alarm.summary}\n")
    columns = ("time", "who", "action", "text")
    print_table(columns, ([entry[name] for name in columns] for entry in trail))


@alarms.command()
def ack(folder: Folder, alarm: AlarmId, note: Annotated[str, Option(help="Kept with it.")] = "") -> None:
    """Take an alarm in hand, which stops its reminders."""
    _act(folder, "acknowledge", alarm_id=alarm, note=note)
    print(f"Acknowledged {alarm}.")


@alarms.command()
def note(folder: Folder, alarm: AlarmId, text: str) -> None:
    """Add a note to an alarm."""
    _act(folder, "note", alarm_id=alarm, text=text)
    print("Noted.")


@alarms.command()
def mark(folder: Folder, alarm: AlarmId, verdict: Literal["real", "false"]) -> None:
    """Tell detection whether an alarm was real."""
    _act(folder, "mark", alarm_id=alarm, verdict=verdict)
    print(f"Marked {alarm} as {verdict}.")


@alarms.command()
def silence(
    folder: Folder,
    duration: Annotated[str, Argument(help="Such as 2h.")],
    site: Annotated[list[str] | None, Option(help="Only alarms that lie wholly within these sites.")] = None,
    channel: Annotated[str | None, Option(help="Only this channel.")] = None,
    kind: Annotated[str | None, Option(help="Only hotspot, regional, spike, rule or fault.")] = None,
    reason: str = "",
) -> None:
    """Page nobody for a while. An alarm that is still open at the end is sent then."""
    import time

    until = time.time() + parse_duration(duration)
    made = _act(folder, "silence", until=until, sites=site or [], channel=channel, kind=kind, reason=reason)
    print(f"Silence {made['id']} ends at {iso(round(until))}.")


@alarms.command()
def unsilence(folder: Folder, silence: Annotated[str, Argument(help="Its id.")]) -> None:
    """End a silence early."""
    _act(folder, "unsilence", silence_id=silence)
    print(f"Ended silence {silence}.")
