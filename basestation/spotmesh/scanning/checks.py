"""Turn what the caller passed into arrays, or say what is wrong with it."""

from collections.abc import Collection
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spotmesh.errors import InputError, suggestion
from spotmesh.scanning.compiled import Flags, Floats, Integers

LARGEST = 1e100
"""Squares and sums of anything larger could overflow."""


class EntryError(InputError):
    """One entry of an array is at fault. A table's reader turns `index` into a line."""

    def __init__(self, name: str, index: tuple[int, ...], problem: str) -> None:
        self.name, self.index, self.problem = name, index, problem
        super().__init__(f"{name}{list(index) if index else ''} {problem}")


def refuse_any(wrong: Flags, name: str, array: Floats, why: str) -> None:
    if wrong.any():
        index = tuple(int(part) for part in np.unravel_index(wrong.argmax(), wrong.shape))
        raise EntryError(name, index, f"is {array[index]:.10g}: {why}")


def numbers(name: str, given: ArrayLike, fill: float = 0.0) -> Floats:
    """Finite numbers. The masked entries of a masked array become `fill`."""
    try:
        if np.iscomplexobj(given):
            raise TypeError("they are complex")
        masked = isinstance(given, np.ma.MaskedArray)
        array = np.array(
            np.ma.filled(np.ma.array(given, np.float64), fill) if masked else given, np.float64, order="C"
        )
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from error
    refuse_any(np.isnan(array), name, array, "leave it out, or mask it with numpy.ma.masked_invalid")
    refuse_any(np.abs(array) > LARGEST, name, array, "that is too large")
    return array


def amounts(name: str, given: ArrayLike, whole: bool = False) -> Floats:
    array = numbers(name, given)
    refuse_any(array < 0, name, array, "it cannot be negative")
    if whole:
        refuse_any(array != np.floor(array), name, array, "it must be a whole number")
    return array


def indices(name: str, given: ArrayLike, count: int) -> Integers:
    array = amounts(name, given, whole=True)
    refuse_any(array >= count, name, array, f"it must be an index from 0 to {count - 1}")
    return array.astype(np.int64)


def shaped_like(name: str, array: Floats, shape: tuple[int, ...], other: str) -> Floats:
    """`array` in this shape. One number serves for all, and one for each site serves for all its steps."""
    if array.shape not in (shape, shape[:-1], ()):
        raise InputError(f"{name} has the shape {array.shape}, but {other} has {shape}")
    return np.broadcast_to(array if array.shape == shape else array[..., None], shape)


def one_of(name: str, word: Any, choices: Collection[str]) -> None:
    if not isinstance(word, str) or word not in choices:
        raise InputError(f"unknown {name} {word!r}: {suggestion(str(word), choices)}")


def between(name: str, value: Any, low: float, high: float, whole: bool = False) -> None:
    """Whole numbers may equal `low`; others must lie above it. None is not checked."""
    if value is None:
        return
    if whole and not (isinstance(value, int | np.integer) and low <= value <= high):
        raise InputError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}")
    if not whole and not (isinstance(value, Real) and low < float(value) <= high):
        raise InputError(f"{name} must be above {low:g} and at most {high:g}, not {value!r}")
