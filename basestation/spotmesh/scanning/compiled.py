"""How kernels are compiled: cached on disk, free of the GIL, and serial, so that threads may share them."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.uint32]
"""Unsigned, because numba checks every signed index for a negative value."""

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    return cast(_Function, njit(cache=True, nogil=True, error_model="numpy")(function))


def inline(function: _Function) -> _Function:
    """A kernel small and hot enough to be copied into its callers."""
    return cast(_Function, njit(cache=True, nogil=True, error_model="numpy", forceinline=True)(function))


def sum_by(groups: ArrayLike, amounts: ArrayLike, count: int = 0) -> Floats:
    """The amounts summed by group, for at least `count` groups."""
    return np.asarray(np.bincount(np.asarray(groups), np.asarray(amounts, np.float64), count), np.float64)
