"""The cells of delimited text. In a long file, short cells that repeat stay bytes, which is faster."""

import io
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

TRIAL_ROWS = 50_000
_WORD, _WIDEST = 8, 32

Cells = NDArray[Any]


def read_cells(data: bytes, separator: str, columns: int) -> tuple[list[str], list[Cells]]:
    """The first row, and each column below it as strings or as bytes of one width."""
    read: Callable[..., Any] = partial(
        pd.read_csv,
        sep=r"\s+" if separator == " " else separator,
        names=range(columns),
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )
    trial = read(io.BytesIO(data), dtype=object, nrows=TRIAL_ROWS)
    header, body = list(trial.iloc[0]), [cells.to_numpy()[1:] for _, cells in trial.items()]
    if len(trial) < TRIAL_ROWS:
        return header, body
    # Not as categories: pandas reads those as numbers where it can, and 001 would become 1.
    for kinds in (dict(enumerate(map(_kind, body))), dict.fromkeys(range(columns), "O")):
        whole = read(io.BytesIO(data), dtype=kinds)
        body = [np.asarray(whole[place], kind)[1:] for place, kind in kinds.items()]
        if not any(map(_may_be_cut, body)):
            break
    return header, body


def _kind(trial: Cells) -> str:
    distinct = set(trial)
    width = (max(len(cell.encode()) for cell in distinct) // _WORD + 1) * _WORD
    return f"S{width}" if width <= _WIDEST and len(distinct) < 0.9 * len(trial) else "O"


def _may_be_cut(cells: Cells) -> bool:
    return cells.dtype.kind == "S" and bool(_words(cells).view(np.uint8)[:, -1].any())


def _words(cells: Cells) -> NDArray[np.uint64]:
    return np.ascontiguousarray(cells).view(np.uint64).reshape(len(cells), -1)


def distinct_bytes(cells: Cells) -> tuple[NDArray[np.intp], list[str]]:
    """As `pandas.factorize`, comparing eight bytes at a time as whole numbers."""
    first, *others = _words(cells).T
    codes = pd.factorize(first)[0]
    for word in filter(np.any, others):
        codes = pd.factorize(codes * len(cells) + pd.factorize(word)[0])[0]
    distinct = np.empty(codes.max() + 1, cells.dtype)
    distinct[codes] = cells
    return codes, [cell.decode() for cell in distinct.tolist()]
