"""What was refused, counted by cause, with the latest few kept for inspection."""

import reprlib
from collections import Counter, deque
from collections.abc import Callable
from typing import NamedTuple

MOST_KEPT = 200
SAMPLE_LENGTH = 160


class Reject(NamedTuple):
    time: float
    source: str
    cause: str
    sample: str


class Rejects:
    """Causes are the program's own words, never the sender's, so that their number stays small."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self.counts: Counter[str] = Counter()
        self.recent: deque[Reject] = deque(maxlen=MOST_KEPT)

    def add(self, source: str, cause: str, sample: object = "", count: int = 1) -> None:
        self.counts[cause] += count
        # `ascii` keeps a sender's control characters out of terminals and logs.
        brief = sample[:SAMPLE_LENGTH] if isinstance(sample, str | bytes) else reprlib.repr(sample)
        shown = ascii(brief).removeprefix("b")[1:-1]
        self.recent.append(Reject(self._clock(), source, cause, shown[:SAMPLE_LENGTH]))
