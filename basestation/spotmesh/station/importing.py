"""History on its way from `spotmesh import` to a station, which may be running in another process."""

import io
import json
import zipfile
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from functools import partial

import numpy as np

from spotmesh.errors import InputError
from spotmesh.ingest.intake import Receipt
from spotmesh.records import Readings
from spotmesh.station.control import request, running_at
from spotmesh.station.folder import Folder

PIECE = 200_000
"""Readings, which fit a request's limit."""
Stage = Callable[[str], AbstractContextManager[Callable[[int, int], None]]]
"""Given a stage's name, it lasts as long as the stage, and takes (done, total)."""
_COLUMNS = {"site": "i4", "channel": "i4", "time": "f8", "received": "f8", "value": "f8", "flags": "u1"}


def import_history(
    folder: Folder, readings: Readings, stage: Stage, *, learn: bool
) -> tuple[Receipt, str | None]:
    """What was stored, and what came of learning from it."""
    total, span = Receipt(), {"start": float(readings.received.min()), "end": float(readings.received.max())}
    with ExitStack() as stack:
        store: Callable[[Readings], Receipt]
        teach: Callable[[], str]
        if address := running_at(folder):
            store, teach = (
                partial(_send, folder, address),
                partial(request, folder, address, "control/learn", None, json=span),
            )
        else:
            from spotmesh.station import Station

            station = stack.enter_context(Station(folder.path))
            store, teach = station.import_readings, partial(station.learn, **span)
        with stage("Storing") as progress:
            for start in range(0, len(readings), PIECE):
                total.include(store(readings[start : start + PIECE]))
                progress(min(start + PIECE, len(readings)), len(readings))
        with stage("Learning"):
            return total, teach() if learn and total.stored + total.duplicates else None


def _send(folder: Folder, address: str, piece: Readings) -> Receipt:
    names = np.frombuffer(json.dumps([list(piece.sites), list(piece.channels)]).encode(), np.uint8)
    position = np.full((len(piece), 2), np.nan) if piece.position is None else piece.position
    np.savez(
        body := io.BytesIO(),
        names=names,
        position=position,
        **{name: getattr(piece, name) for name in _COLUMNS},
    )
    answer = request(folder, address, "import", None, content=body.getvalue())
    return Receipt(answer["stored"], answer["duplicates"], Counter(answer["causes"]))


def read_piece(body: bytes) -> Readings:
    try:
        with np.load(io.BytesIO(body)) as arrays:
            if sum(member.file_size for member in arrays.zip.infolist()) > len(body):
                raise ValueError("it is compressed")
            sites, channels = (
                [str(name) for name in names] for names in json.loads(arrays["names"].tobytes())
            )
            position = arrays["position"].astype("f8").reshape(-1, 2)
            columns = {
                name: arrays[name].astype(kind).reshape(len(position)) for name, kind in _COLUMNS.items()
            }
        np.ravel_multi_index((columns["site"], columns["channel"]), (len(sites), len(channels)))
    except (ValueError, KeyError, TypeError, EOFError, MemoryError, zipfile.BadZipFile):
        raise InputError("this route takes only what `spotmesh import` sends: use /api/readings") from None
    return Readings(sites, channels, **columns, position=position)
