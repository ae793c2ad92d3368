"""The crisis index (Patil): how far a site's recent pattern of ups and downs is from its usual one."""

import numpy as np

from spotmesh.detection.derived.arrays import Floats, Saved, Window, grown
from spotmesh.detection.derived.automata import Automata, distance

SYMBOLS, DEPTH = 3, 2
STATES = SYMBOLS**DEPTH
WEIGHTS = (0.1, 0.2, 0.3, 0.4)
"""By length of string. Single symbols say little, since they are made equally common."""
RANKED = 24
"""A value's symbol is its third among this many steps, so neither level nor spread shows in it."""
RECENT, USUAL = 24, 1000
"""The steps that each automaton remembers."""
LEAST_SEEN = 48


class CrisisIndex(Saved):
    def __init__(self) -> None:
        self.window = Window(RANKED)
        self.last = np.zeros(0, np.int64)
        """Each site's state."""
        self.recent, self.usual = np.zeros((2, 0, STATES, SYMBOLS))

    def __call__(self, values: Floats, held: np.ndarray) -> Floats:
        """Take in a step. The index runs from 0 to 1, and is NaN until a site's usual pattern is known."""
        self.last, self.recent, self.usual = (
            grown(a, len(values)) for a in (self.last, self.recent, self.usual)
        )
        self.window.add(values)
        known = np.isfinite(values)
        sites, symbols = np.flatnonzero(known), self._symbols(values)[known]
        self.recent[sites] *= 1 - 1 / RECENT
        self.recent[sites, self.last[sites], symbols] += 1
        self.last[sites] = (self.last[sites] * SYMBOLS + symbols) % STATES
        # What the recent automaton forgets passes to the usual one, which so lags behind an event.
        calm = known & ~held
        self.usual[calm] = self.usual[calm] * (1 - 1 / USUAL) + self.recent[calm] / RECENT
        index = distance(Automata.fit(self.recent, 0.5), Automata.fit(self.usual, 0.5), WEIGHTS)
        return np.where(known & (self.usual.sum(axis=(1, 2)) >= LEAST_SEEN), index, np.nan)

    def _symbols(self, values: Floats) -> np.ndarray:
        past, now = self.window.values, values[:, None]
        twice_rank = (past < now).sum(axis=1) + (past <= now).sum(axis=1)
        return np.asarray(SYMBOLS * twice_rank // np.maximum(2 * np.isfinite(past).sum(axis=1), 1))
