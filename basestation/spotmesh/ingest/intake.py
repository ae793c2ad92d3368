"""The one check-and-normalise step. Every source's readings pass through it on their way to the store."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spotmesh.ingest.rejects import Rejects
from spotmesh.ingest.roster import Roster
from spotmesh.records import Flag, Readings
from spotmesh.store import Store
from spotmesh.store.rows import ROW, Rows, milliseconds
from spotmesh.units import MINUTE

CLOCKS_BEGIN = 978_307_200.0
"""The year 2001. Clocks that were never set count from 1970, 1980 or 2000."""
EARLIEST = -5_364_662_400.0
"""The year 1800."""
MOST_AHEAD = 2 * MINUTE
RETRY_WINDOW = 10 * MINUTE
MOST_RESTAMPED = 20_000
LONGEST_NAME = 128
MOST_SITES, MOST_CHANNELS, MOST_SERIES = 100_000, 500, 300_000
LARGEST_VALUE = 1e30
"""Beyond it lie only sensors' marks for no value, such as the largest float32."""


@dataclass(frozen=True)
class Source:
    """Where readings come from, and what may be taken on trust."""

    name: str
    adopts: bool = False
    """Its unknown sites are watched at once."""
    live: bool = True
    """A reading has just been taken, so its arrival can stand in for an impossible time."""
    sequenced: bool = False
    """Repeats have been dropped already, by sequence number."""


@dataclass
class Receipt:
    stored: int = 0
    duplicates: int = 0
    rejected: Counter[str] = field(default_factory=Counter)
    waiting: int = 0
    """Of those stored, how many are of sites that wait to be adopted."""

    def include(self, other: "Receipt") -> None:
        for name, count in vars(other).items():
            setattr(self, name, getattr(self, name) + count)

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"rejected": self.rejected.total(), "causes": dict(self.rejected)}


def usable_name(name: str) -> bool:
    return 0 < len(name) <= LONGEST_NAME and name.replace("\xa0", " ").isprintable()


class Intake:
    def __init__(self, store: Store, roster: Roster, rejects: Rejects) -> None:
        self._store, self._roster, self._rejects = store, roster, rejects
        self._restamped: dict[tuple[int, float, float], float] = {}

    def admit(
        self, readings: Readings, source: Source, now: float, *, clock_set: bool = True
    ) -> tuple[Rows, Receipt]:
        """The readings that are sound and new, as rows. Their `received` is the one that they came with."""
        receipt = Receipt()
        readings = self._refuse(
            readings, ~(np.abs(readings.value) < LARGEST_VALUE), "not a number", source, receipt
        )
        # While our own clock is wrong, we cannot tell whose is ahead.
        latest = now + MOST_AHEAD if clock_set else 2 * max(now, CLOCKS_BEGIN * 2)
        if not source.live:
            possible = (readings.time >= EARLIEST) & (readings.time <= latest) & (readings.received <= latest)
            readings = self._refuse(readings, ~possible, "impossible time", source, receipt)
        readings, series, waits = self._number(readings, source, now, receipt)
        rows = np.empty(len(readings), ROW)
        rows["series"], rows["value"], rows["received"] = (
            series,
            readings.value,
            milliseconds(readings.received),
        )
        untimed = source.live & ~((readings.time >= CLOCKS_BEGIN) & (readings.time <= latest))
        rows["time"] = milliseconds(np.where(untimed, readings.received, readings.time))
        rows["flags"] = (
            readings.flags & ~np.uint8(Flag.UNWATCHED) | untimed * Flag.RESTAMPED | waits * Flag.UNWATCHED
        )
        fresh = (
            np.ones(len(rows), bool)
            if source.sequenced
            else ~self._repeated(rows, readings.time, untimed, now)
        )
        rows = rows[fresh]
        self._place(rows, None if readings.position is None else readings.position[fresh])
        receipt.stored, receipt.duplicates, receipt.waiting = (
            len(rows),
            len(fresh) - len(rows),
            int(waits[fresh].sum()),
        )
        self._note_waiting(rows["series"][waits[fresh]], now)
        return rows, receipt

    def _refuse(
        self, readings: Readings, bad: NDArray[np.bool_], cause: str, source: Source, receipt: Receipt
    ) -> Readings:
        if not bad.any():
            return readings
        first, count = int(bad.argmax()), int(bad.sum())
        site, channel = readings.sites[readings.site[first]], readings.channels[readings.channel[first]]
        self._rejects.add(source.name, cause, f"{site} {channel} = {readings.value[first]}", count)
        receipt.rejected[cause] += count
        return readings[~bad]

    def _number(
        self, readings: Readings, source: Source, now: float, receipt: Receipt
    ) -> tuple[Readings, NDArray[np.int32], NDArray[np.bool_]]:
        """The readings that have a series, its number, and whether its site is waiting."""
        width = max(len(readings.channels), 1)
        pairs, pair = np.unique(
            readings.site.astype(np.int64) * width + readings.channel, return_inverse=True
        )
        series, waits = np.full(len(pairs), -1, np.int32), np.zeros(len(pairs), bool)
        known, watched, refused = self._store.names.series_number, self._roster.watched, {}
        for at, key in enumerate(pairs.tolist()):
            names = readings.sites[key // width], readings.channels[key % width]
            if names in known and watched(names[0]):
                series[at] = known[names]
            elif cause := self._welcome(*names, source, now):
                refused[at] = cause
            else:
                series[at], waits[at] = self._store.series_number(*names), not watched(names[0])
        for cause in set(refused.values()):
            self._refuse(
                readings,
                np.isin(pair, [at for at in refused if refused[at] == cause]),
                cause,
                source,
                receipt,
            )
        if refused:
            readings, pair = readings[series[pair] >= 0], pair[series[pair] >= 0]
        return readings, series[pair], waits[pair]

    def _welcome(self, site: str, channel: str, source: Source, now: float) -> str | None:
        """Adopt a new site or let it wait. Else, why not."""
        names = self._store.names
        if not (usable_name(site) and usable_name(channel)):
            return "unusable name"
        if site not in names.site_number and len(names.sites) >= MOST_SITES:
            return "too many sites"
        if (channel not in names.channel_number and len(names.channels) >= MOST_CHANNELS) or (
            (site, channel) not in names.series_number and len(names.series_number) >= MOST_SERIES
        ):
            return "too many channels"
        if self._roster.watched(site):
            return None
        if source.adopts:
            self._roster.adopt(site)
            return None
        return None if self._roster.let_wait(site, source.name, now) else "too many unknown sites"

    def _repeated(
        self, rows: Rows, stamps: NDArray[np.float64], untimed: NDArray[np.bool_], now: float
    ) -> NDArray[np.bool_]:
        repeats = np.zeros(len(rows), bool)
        repeats[~untimed] = self._store.repeated(rows[~untimed])
        # A retry arrives at another time, so it is known by its own wrong stamp. Zero tells nothing.
        for at in np.flatnonzero(untimed & (stamps != 0)).tolist():
            key = int(rows["series"][at]), float(stamps[at]), float(rows["value"][at])
            repeats[at] = now - self._restamped.get(key, -np.inf) < RETRY_WINDOW
            if not repeats[at]:
                if len(self._restamped) >= MOST_RESTAMPED:
                    self._restamped = dict(list(self._restamped.items())[MOST_RESTAMPED // 2 :])
                self._restamped[key] = now
        return repeats

    def _place(self, rows: Rows, stated: NDArray[np.float64] | None) -> None:
        """Give each row its own position, or else its site's last known one."""
        sites = self._store.names.parts[rows["series"], 0]
        points = self._roster.positions[sites]
        if stated is not None and (own := self._roster.plausible(stated)).any():
            points[own] = stated[own]
            order = np.lexsort((rows["time"], sites))
            last_own = np.maximum.accumulate(np.where(own[order], np.arange(len(order)), -1))
            follows = (last_own >= 0) & (sites[order[last_own]] == sites[order])
            points[order[follows]] = points[order[last_own[follows]]]
            # A position out of a backlog says where the site was, not where it is.
            current = own & (self._store.is_newest(rows) | np.isnan(self._roster.positions[sites, 0]))
            self._roster.move(sites[order[current[order]]], stated[order[current[order]]])
        rows["x"], rows["y"] = points.T

    def _note_waiting(self, series: NDArray[np.int32], now: float) -> None:
        names = self._store.names
        for number, count in Counter(series.tolist()).items():
            site, channel = names.parts[number]
            self._roster.note_waiting(names.sites[site], names.channels[channel], count, now)
