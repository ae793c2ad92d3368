"""Detection keeps its state in arrays of records, which kernels read and a snapshot saves as they are."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

Records = NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])


def helper(function: _Function) -> _Function:
    """A kernel that only kernels may call. With no entry from Python, it compiles in half the time."""
    options: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(_Function, njit(nogil=True, error_model="numpy", **options)(function))


def blank(**fields: Any) -> Records:
    """One record with these fields and first values. An array makes a field of its own shape and type."""
    values = {name: np.asarray(value) for name, value in fields.items()}
    layout = [(name, value.dtype, value.shape) for name, value in values.items()]
    return np.array(tuple(values.values()), np.dtype(layout, align=True))


def grown(array: Records, shape: tuple[int, ...], filler: Any) -> Records:
    """The array, extended with `filler` so that it is at least this large along each axis."""
    if all(have >= want for have, want in zip(array.shape, shape, strict=True)):
        return array
    larger = np.zeros(np.maximum(array.shape, shape), array.dtype)
    larger[...] = filler
    larger[tuple(slice(size) for size in array.shape)] = array
    return larger
