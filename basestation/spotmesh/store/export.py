"""Readings and alarms as CSV or GeoJSON. An export of readings replays to the station's own alarms."""

import io
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from spotmesh.files import write_csv
from spotmesh.network import Network
from spotmesh.records import Readings
from spotmesh.store.cases import Case
from spotmesh.store.rows import milliseconds

_ALARM_COLUMNS = (
    *(
        "id",
        "kind",
        "channel",
        "severity",
        "opened",
        "cleared",
        "sites",
        "summary",
        "cause",
        "strength",
        "late",
    ),
    *("state", "acknowledged", "acknowledged_by", "verdict"),
)


def readings_as_csv(file: TextIO, pieces: Iterable[Readings], *, geographic: bool) -> None:
    file.write(f"time,site,channel,value,{'lat,lon' if geographic else 'x,y'},received,flags\n")
    cells: dict[str, str] = {}
    for piece in pieces:
        cells |= {name: _cell(name) for name in (*piece.sites, *piece.channels) if name not in cells}
        first, second = (_positions(piece)[:, axis] for axis in ((1, 0) if geographic else (0, 1)))
        columns = (
            _times(piece.time),
            _pick([cells[name] for name in piece.sites], piece.site),
            _pick([cells[name] for name in piece.channels], piece.channel),
            *(_numbers(column, "") for column in (piece.value, first, second)),
            _times(piece.received),
            _pick([f"{flags}\n" for flags in range(256)], piece.flags),
        )
        file.write("".join(map(",".join, zip(*columns, strict=True))))


def readings_as_geojson(file: TextIO, pieces: Iterable[Readings], *, geographic: bool) -> None:
    _write_features(
        file, (text for piece in pieces for text in _reading_features(piece, geographic=geographic))
    )


def _reading_features(piece: Readings, *, geographic: bool) -> Iterator[str]:
    names = [
        _pick(list(map(json.dumps, names)), at)
        for names, at in ((piece.sites, piece.site), (piece.channels, piece.channel))
    ]
    numbers = [_numbers(column, "null") for column in (piece.value, *_positions(piece).T)]
    columns = (_times(piece.time), _times(piece.received), piece.flags.tolist(), *names, *numbers)
    for time, received, flags, site, channel, value, x, y in zip(*columns, strict=True):
        # GeoJSON's coordinates are degrees, so metres go among the properties.
        geometry = f'{{"type":"Point","coordinates":[{x},{y}]}}' if geographic and x != "null" else "null"
        metres = "" if geographic else f',"x":{x},"y":{y}'
        yield (
            f'{{"type":"Feature","geometry":{geometry},"properties":{{"time":"{time}","site":{site},'
            f'"channel":{channel},"value":{value},"received":"{received}","flags":{flags}{metres}}}}}'
        )


def alarms_as_csv(file: TextIO, cases: Iterable[Case]) -> None:
    documents = (case.as_json() | {"sites": ";".join(case.alarm.sites)} for case in cases)
    write_csv(file, _ALARM_COLUMNS, ([document[name] for name in _ALARM_COLUMNS] for document in documents))


def alarms_as_geojson(file: TextIO, cases: Iterable[Case], network: Network) -> None:
    def feature(case: Case) -> str:
        points = network.points_of(case.alarm.sites) if network.geographic else []
        geometry = {"type": "MultiPoint", "coordinates": points} if points else None
        document = case.as_json()
        properties = {name: document[name] for name in _ALARM_COLUMNS}
        return json.dumps({"type": "Feature", "geometry": geometry, "properties": properties})

    _write_features(file, map(feature, cases))


def _write_features(file: TextIO, features: Iterable[str]) -> None:
    file.write('{"type":"FeatureCollection","features":[')
    file.writelines(f"{',' if number else ''}\n{feature}" for number, feature in enumerate(features))
    file.write("\n]}\n")


def _cell(name: str) -> str:
    write_csv(text := io.StringIO(), [name], [])
    return text.getvalue()[:-1]


def _positions(piece: Readings) -> NDArray[np.float64]:
    return np.full((len(piece), 2), np.nan) if piece.position is None else piece.position


def _pick(texts: Sequence[str], numbers: NDArray[Any]) -> list[str]:
    picked: list[str] = np.array(texts, object)[numbers].tolist()
    return picked


def _numbers(values: NDArray[np.float64], missing: str) -> list[str]:
    """Values repeat, so each is spelt once."""
    distinct, which = np.unique(values, return_inverse=True)
    return _pick([missing if math.isnan(value) else repr(value) for value in distinct.tolist()], which)


def _times(seconds: NDArray[np.float64]) -> list[str]:
    distinct, which = np.unique(milliseconds(seconds), return_inverse=True)
    spelt = np.datetime_as_string(distinct.astype("datetime64[ms]")).tolist()
    return _pick([text.removesuffix(".000") + "Z" for text in spelt], which)
