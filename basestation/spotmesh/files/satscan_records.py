"""SaTScan's data files: words separated by white space, with dates as SaTScan reads them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from math import isfinite
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from spotmesh.errors import InputError
from spotmesh.text import decode

_EPOCH = date(1970, 1, 1).toordinal()


@dataclass(frozen=True)
class Records:
    file: Path
    rows: list[list[str]]
    lines: list[int]

    def error(self, cause: str, row: int) -> InputError:
        return InputError(cause, self.file, self.lines[row])

    def expect(self, fewest: int, most: int, layout: str) -> None:
        for number, row in enumerate(self.rows):
            if not fewest <= len(row) <= most:
                raise self.error(f"this line has {len(row)} words, but must be: {layout}", number)

    def column(self, position: int, parse: Callable[[str], float], wanted: str) -> NDArray[np.float64]:
        """`parse` raises ValueError at a word that is not as wanted."""
        parsed: dict[str, float] = {}
        for number, row in enumerate(self.rows):
            if (word := row[position]) not in parsed:
                try:
                    parsed[word] = parse(word)
                except (ValueError, OverflowError):
                    raise self.error(f"{word[:40]!r} is not {wanted}", number) from None
        return np.array([parsed[row[position]] for row in self.rows], np.float64)

    def take(self, kept: NDArray[np.bool_]) -> "Records":
        numbers = np.flatnonzero(kept).tolist()
        return Records(
            self.file, [self.rows[number] for number in numbers], [self.lines[number] for number in numbers]
        )


def read_records(file: Path) -> Records:
    lines = [
        (number, line.split()) for number, line in enumerate(decode(file.read_bytes(), file).splitlines(), 1)
    ]
    records = Records(
        file, [words for _, words in lines if words], [number for number, words in lines if words]
    )
    if not records.rows:
        raise InputError("it is empty", file)
    return records


def number(word: str) -> float:
    if not isfinite(value := float(word)):
        raise ValueError
    return value


def amount(word: str) -> float:
    if (value := number(word)) < 0:
        raise ValueError
    return value


def count(word: str) -> float:
    if (value := amount(word)) % 1:
        raise ValueError
    return value


def date_parts(word: str, near_year: int) -> list[int]:
    """The year, and the month and day if given. A two-digit year is the one nearest to `near_year`."""
    words = re.split(r"[/.*-]", word)
    if len(words) > 1 and len(words[-1]) == 4:
        words = words[-1:] + words[:-1]
    year, *rest = map(int, words)
    if len(rest) > 2:
        raise ValueError
    return [year + 100 * round((near_year - year) / 100) if len(words[0]) <= 2 else year, *rest]


def day_number(parts: list[int]) -> float:
    """Days since 1970. A year stands for its 1 July, and a month for its 15th."""
    return date(*parts, *{1: (7, 1), 2: (15,), 3: ()}[len(parts)]).toordinal() - _EPOCH
