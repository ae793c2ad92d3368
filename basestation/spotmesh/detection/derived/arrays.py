"""State that is all arrays, so that it can grow with the network and be saved."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
State = dict[str, NDArray[Any]]


class Saved:
    """Its state is its attributes that are arrays, or that are `Saved` in turn."""

    def state(self) -> State:
        state = {name: part for name, part in vars(self).items() if isinstance(part, np.ndarray)}
        for name, part in vars(self).items():
            if isinstance(part, Saved):
                state |= {f"{name}.{key}": array for key, array in part.state().items()}
        return state

    def load(self, state: State) -> None:
        for name, part in vars(self).items():
            if isinstance(part, Saved):
                part.load(under(f"{name}.", state))
            elif name in state:
                setattr(self, name, np.array(state[name]))


def under(prefix: str, state: State) -> State:
    return {key.removeprefix(prefix): array for key, array in state.items() if key.startswith(prefix)}


def grown(array: NDArray[Any], sites: int, fill: float = 0.0) -> NDArray[Any]:
    """The array with a row for each of this many sites."""
    if len(array) >= sites:
        return array
    return np.concatenate([array, np.full((sites - len(array), *array.shape[1:]), fill, array.dtype)])


class Window(Saved):
    """Each site's last few values. NaN where there is none."""

    def __init__(self, length: int) -> None:
        self.values = np.full((0, length), np.nan)
        """In no particular order."""
        self.added = np.array(0)

    def add(self, values: Floats) -> None:
        self.values = grown(self.values, len(values), np.nan)
        self.values[:, int(self.added) % self.values.shape[1]] = values
        self.added += 1

    def latest(self, count: int) -> Floats:
        """By site, the last values, oldest first."""
        return self.values.take(np.arange(-count, 0) + int(self.added), axis=1, mode="wrap")
