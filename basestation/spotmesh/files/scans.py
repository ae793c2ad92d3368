"""`spotmesh.scan`: arrays, a data frame, a table on disk or a SaTScan project in, clusters out."""

from dataclasses import fields, replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from spotmesh import scanning
from spotmesh.errors import InputError
from spotmesh.files.hints import NO_HINTS, Hints
from spotmesh.files.satscan import read_project
from spotmesh.files.scan_rows import Reading
from spotmesh.files.scan_tables import read_scan_table
from spotmesh.files.table import Source, read_table
from spotmesh.scanning.checks import EntryError
from spotmesh.scanning.engine import run, split_arguments

_PROJECT_PARTS = (".cas", ".ctl", ".pop", ".geo", ".nwk")


def scan(source: Source | None = None, /, hints: Hints = NO_HINTS, **arguments: Any) -> scanning.Result:
    """Find where counts or values are unusually high or low, and test whether that is chance.

        scan(cases=cases, population=people, edges=pairs, xy=points)
        scan(values=raster, method="uls", direction="both")
        scan(frame, edges=edge_frame, covariates=["income"])
        scan("project.prm")

    The keywords are the fields of `scanning.options.Options`, with those of `scanning.inputs.Inputs` for
    arrays or of `files.scan_rows.Reading` for a table.
    """
    if source is None:
        return scanning.scan(**arguments)
    if not isinstance(source, pd.DataFrame | str | PathLike):
        raise InputError("the first argument is a table or its path: pass arrays as cases= or values=")
    if not isinstance(source, pd.DataFrame) and Path(source).suffix.lower() in _PROJECT_PARTS:
        raise InputError("this is one file of a SaTScan project: scan the project's .prm file", source)
    how = {field.name: arguments.pop(field.name) for field in fields(Reading) if field.name in arguments}
    if isinstance(source, pd.DataFrame) or Path(source).suffix.lower() != ".prm":
        return _scan_table(source, hints, how, arguments)
    if how:
        raise InputError(f"a SaTScan project says all about its data: leave out {', '.join(how)}")
    project, notes = read_project(Path(source))
    inputs, options = split_arguments(project | arguments)
    try:
        result = run(inputs, options)
    except InputError as error:
        raise InputError(error.cause, source) from None
    return replace(result, notes=(*notes, *result.notes))


def _scan_table(
    source: Source, hints: Hints, how: dict[str, Any], arguments: dict[str, Any]
) -> scanning.Result:
    if isinstance(how.get("covariates"), str):
        how["covariates"] = [how["covariates"]]
    how |= {name: str(how[name]) for name in ("step", "start", "end") if how.get(name) is not None}
    for name in ("sites", "edges"):
        if not (how.get(name) is None or isinstance(how[name], pd.DataFrame | str | Path)):
            raise InputError(f"beside a table, {name} must be a table too, with the sites' ids")
    table = read_table(source, hints)
    found = read_scan_table(table, Reading(**how), split_arguments(arguments)[1].model)
    try:
        result = run(*split_arguments(found.arguments | arguments))
    except EntryError as error:
        name = found.rows.find("value" if error.name == "values" else error.name) or error.name
        raise found.rows.error(f"{name} {error.problem}", error.index[0]) from None
    except InputError as error:
        raise table.error(error.cause) from None
    return replace(result, notes=(*found.notes, *result.notes))
