"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from spotmesh.errors import InputError


def _in_a_folder(path: Path | None) -> Path | None:
    """A mistyped place for the result should stop a long run at its start, not at its end."""
    if path and not path.parent.is_dir():
        raise InputError(f"it cannot be written, because there is no folder {path.parent}", path)
    if path and path.is_dir():
        raise InputError("this is a folder: name a file to write", path)
    return path


def output_file(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text, callback=_in_a_folder)


Json = Annotated[bool, Option("--json", help="Print one JSON document.")]
Folder = Annotated[Path, Argument(metavar="DIR", help="The station's folder.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same answer.")]
Report = Annotated[Path | None, output_file("FILE.html", "Write a self-contained page with pictures.")]
Recordings = Annotated[
    list[Path], Argument(metavar="READINGS...", help="Tables of readings, or folders of them.")
]
SitesFile = Annotated[
    Path | None, Option("--sites", metavar="FILE", help="Table of site and lat,lon or x,y.")
]
EdgesFile = Annotated[Path | None, Option("--edges", metavar="FILE", help="Table of neighbours: a,b.")]
ConfigFile = Annotated[Path | None, Option("--config", metavar="FILE", help="A spotmesh.toml.")]
ChannelName = Annotated[
    str | None, Option("--channel", help="Pick a channel, or name the values of a file that has none.")
]

# How to read a table where the file itself does not say. They make a `spotmesh.files.Hints`.
_TABLES = "Reading tables"
Timezone = Annotated[
    str, Option(metavar="ZONE", help="Zone of times that state none: Europe/Berlin.", rich_help_panel=_TABLES)
]
DateOrder = Annotated[
    str | None, Option(metavar="dmy|mdy", help="Order in dates such as 03/04/2026.", rich_help_panel=_TABLES)
]
Decimal = Annotated[
    str | None, Option(metavar=".|,", help="Decimal mark in numbers such as 1,234.", rich_help_panel=_TABLES)
]
Columns = Annotated[
    list[str] | None,
    Option("--column", metavar="ROLE=NAME", help="Name a column: site=Messstelle.", rich_help_panel=_TABLES),
]

# They make a `spotmesh.parallel.Workers`.
Threads = Annotated[int | None, Option(min=1, help="Default: one for each core.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Spread the work over a dask cluster.")]
