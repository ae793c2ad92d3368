"""`spotmesh rank`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from spotmesh.cli.options import Decimal, Json, Report, Seed
from spotmesh.cli.output import print_json, print_table, warn
from spotmesh.errors import InputError


def rank(
    table: Annotated[Path, Argument(help="Names in the first column, then indicators; higher is worse.")],
    weight: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=W", help="This indicator matters W times as much as the others."),
    ] = None,
    lower_is_worse: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="An indicator that runs the other way.")
    ] = None,
    seed: Seed = 0,
    report: Report = None,
    as_json: Json = False,
    decimal: Decimal = None,
) -> None:
    """Order hotspots on several indicators without inventing weights."""
    from spotmesh.files import Hints
    from spotmesh.triage import ranking

    weights, hints = dict(map(_weight, weight or ())), Hints.from_options("UTC", None, decimal, None)
    result = ranking.rank(table, weights=weights, lower_is_worse=lower_is_worse or (), seed=seed, hints=hints)
    for note in result.notes:
        warn(note)
    if report:
        from spotmesh.triage.pictures import write_ranking

        write_ranking(report, result)
    if as_json:
        print_json(result.as_json())
    else:
        print_table(*result.table())
        print(result.summary)


def _weight(text: str) -> tuple[str, float]:
    column, _, number = text.rpartition("=")
    with suppress(ValueError):
        if column:
            return column, float(number)
    raise InputError(f"--weight takes a column and a number, such as cases=2, not {text!r}")
