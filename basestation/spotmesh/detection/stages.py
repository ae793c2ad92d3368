"""The hook between a closed step's values and what is scanned."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from spotmesh.scanning.compiled import Flags, Floats
from spotmesh.settings.detection import Watch


@dataclass(frozen=True)
class ClosedStep:
    """Every channel in one step, an entry per site. A site keeps its index, and new ones come last."""

    end: float
    length: float
    sites: Sequence[str]
    mean: dict[str, Floats]
    """NaN where a site has no vote."""
    count: dict[str, NDArray[np.int32]]
    held: Flags
    """The sites in an open alarm, from which nothing should be learnt."""
    renewed: dict[str, Flags]
    """By signal, the sites whose level is to be learnt afresh, as after an alarm that was marked false."""


@dataclass(frozen=True)
class Signal:
    """What to scan for a channel, on a linear scale."""

    score: Floats
    value: Floats | None = None
    """With `normal`, what an alarm says of each site, in the channel's units."""
    normal: Floats | None = None
    standard: bool = False
    """The score is about standard normal in ordinary times, so it needs no baseline."""
    charted: bool = False
    """A standard score that has a memory of its own, so it is not summed over steps again."""


class Stage(Protocol):
    def __call__(self, step: ClosedStep) -> dict[str, Signal]:
        """A signal under a channel's name replaces it. One under a new name is watched for rises."""

    def state(self) -> dict[str, NDArray[Any]]: ...

    def load(self, state: dict[str, NDArray[Any]]) -> None: ...

    def notes(self) -> list[str]:
        """What the operator should know of its choices."""


def stages_for(settings: Watch) -> list[Stage]:
    if not any(channel.is_derived for channel in settings.channels.values()):
        return []
    from spotmesh.detection.derived.stage import Derived  # only those who ask for it pay for scipy.special

    return [Derived(settings)]
