"""Numbers as people write them: either decimal mark, grouped thousands, and marks for a missing value."""

import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

_MARKS = "- -- --- \u2013 \u2014 . ? na n/a n.a. nan -nan <na> nat null \\n none nil nd nodata"
_WORDS = ("", "missing", "unknown", "unavailable", "no data", "#n/a", "#value!", "#div/0!", "#num!")
MISSING = frozenset((*_MARKS.split(), *_WORDS))
SENTINELS = (-999.0, -999.9, -999.99, -9999.0, -9999.9, -99999.0)
"""What loggers write for a missing value."""
OTHER_MARK = {".": ",", ",": "."}
_WHOLE = r"(?:\d+|[1-9]\d{0,2}(?:[G ']\d{3})+)"  # G groups thousands
_NUMBER = {
    mark: re.compile(rf"[-+]?(?:{_WHOLE.replace('G', other)}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?")
    for mark, other in OTHER_MARK.items()
}
_PLAIN = str.maketrans("\u2212\u00a0\u202f\u2009\u2019", "-   '")


def is_number(cell: str) -> bool:
    return any(number.fullmatch(cell.strip().translate(_PLAIN)) for number in _NUMBER.values())


def starts_as_number(cell: str) -> bool:
    return re.match(r"[-+\u2212]?[.,]?\d", cell) is not None


def without_symbol(cells: NDArray[np.object_]) -> NDArray[np.object_]:
    """`12%` and `$12` as `12`, where every number has that symbol. Mixed with 0.12, it would mislead."""
    filled = (cell for cell in cells if cell.lower() not in MISSING)
    symbol = re.search(r"^[$£€]|[%$£€]$", next(filled, ""))
    if symbol is None or not all(symbol[0] in (cell[0], cell[-1]) for cell in filled):
        return cells
    return np.array([cell.strip(symbol[0] + " \u202f") for cell in cells], object)


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that these cells allow. `1,5` settles it, and `1,500` does not."""
    for cell in cells:
        fitting = {mark for mark, number in _NUMBER.items() if number.fullmatch(cell.translate(_PLAIN))}
        if len(fitting) == 1:
            return fitting
    return set(_NUMBER)


def doubtful(cells: Iterable[str]) -> str | None:
    """A cell whose value depends on the decimal mark."""
    return next((cell for cell in cells if re.fullmatch(r"[-+\u2212]?[1-9]\d{0,2}[.,]\d{3}", cell)), None)


def parse_numbers(cells: NDArray[np.object_], mark: str) -> NDArray[np.float64]:
    """NaN for each cell that is not a number."""
    if mark == "." and "_" not in "".join(cells):
        with suppress(ValueError):  # nearly every column is clean, and this is twenty times faster
            return np.where(cells == "", "nan", cells).astype(np.float64)
    number, as_python = _NUMBER[mark], str.maketrans(mark, ".", OTHER_MARK[mark] + " '")
    plain = (cell.translate(_PLAIN) for cell in cells)
    return np.array(
        [float(cell.translate(as_python)) if number.fullmatch(cell) else np.nan for cell in plain]
    )
