"""Every value that the sensors gave, matched one by one with the station's database."""

from array import array
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, SupportsFloat

import numpy as np
import pandas as pd

from spotmesh.records import Flag, Readings
from spotmesh_hil.simulation import Board, Simulation
from spotmesh_protocol import frames, packets, samples

if TYPE_CHECKING:
    from spotmesh_protocol.samples import Sample

CHANNELS = [("pm25", 1), ("temperature", 1), ("humidity", 1)]
_NAMES = [name for name, _ in CHANNELS]
_KEY = ["node", *_NAMES]


class Tally:
    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        simulation.on_sample = self._sampled
        self._truth = array("d")  # for each sample: node, values, time, and whether it was an alarm reading
        self._routine: dict[bytes, tuple[int, int]] = {}
        self.in_transit: dict[bytes, float] = {}
        """Frames to time until they arrive, by tag, and since when."""
        self.transit_seconds: list[float] = []
        self.cuts: list[tuple[int, float]] = []
        """Each node that lost power, and when."""

    def measured(self, board: Board, values: list[float]) -> list[float]:
        values = [round(value, 1) for value in values]
        self._truth.extend([board.config["node"], *values, self._simulation.time(), False])
        return values

    def arrived(self, bundle: bytes) -> None:
        """Frames pass unchanged, so their size here is their size as they left their node."""
        for frame in frames.unbundle(bundle):
            tag = frames.tag_of(frame)
            if frames.kind_of(frame) == frames.ROUTINE:
                self._routine[tag] = len(frame), len(samples.unpack(frames.body_of(frame)))
            if tag in self.in_transit:
                self.transit_seconds.append(self._simulation.time() - self.in_transit.pop(tag))

    def against(self, stored: Iterable[Readings]) -> dict[str, Any]:
        truth = pd.DataFrame(np.reshape(self._truth, (-1, len(_KEY) + 2)), columns=[*_KEY, "taken", "alarm"])
        both = _numbered(truth, "taken").merge(_numbered(self._samples(stored), "time"), "outer")
        taken, kept = both["taken"].notna(), both["time"].notna()
        alarms = both[both["alarm"] == 1]
        delay = alarms["received"] - alarms["taken"]
        error = (both["time"] - both["taken"])[both["estimated"] == 0].abs()
        size, count = np.reshape(list(self._routine.values()), (-1, 2)).sum(axis=0).tolist()
        on_air = size + len(self._routine) * (packets.OVERHEAD + 1)
        healing = self.transit_seconds
        return {
            "sampled": int(taken.sum()),
            "stored": int((taken & kept).sum()),
            "duplicates": int((kept & ~taken).sum()),
            "alarm_readings": len(alarms),
            "alarm_readings_lost": int(delay.isna().sum()),
            "share_within_30s": _rounded((delay <= 30).mean(), 4),
            "alarm_seconds_p99": _rounded(delay.quantile(0.99)),
            "bytes_per_sample": _rounded(size / count if count else np.nan),
            "radio_bytes_per_sample": _rounded(on_air / count if count else np.nan),
            "worst_stamp_error_seconds": _rounded(error.max()),
            "worst_heal_seconds": _rounded(max(healing, default=np.nan)),
            "oldest_lost_to_a_cut_seconds": _rounded(self._age_at_cut(both[taken & ~kept])),
        }

    def _sampled(self, board: Board, _: "Sample") -> None:
        self._truth[-1] = board.node.alarmed

    def _samples(self, stored: Iterable[Readings]) -> pd.DataFrame:
        nodes = {board.site: board.config["node"] for board in self._simulation.boards}
        pieces = [np.empty((0, 6))]
        for part in stored:
            node = np.array([nodes[site] for site in part.sites])[part.site]
            channel = np.array([_NAMES.index(name) for name in part.channels])[part.channel]
            estimated = part.flags & Flag.RESTAMPED
            pieces.append(np.column_stack([node, part.time, part.received, estimated, channel, part.value]))
        rows = np.concatenate(pieces)
        # Sorted alike, each channel's rows line up into samples. If they do not, the match fails, as it must.
        rows = rows[np.lexsort(rows.T[[2, 1, 0, 4]])].reshape(len(_NAMES), -1, 6)
        table = pd.DataFrame(rows[0, :, :4], columns=["node", "time", "received", "estimated"])
        return table.assign(**dict(zip(_NAMES, rows[:, :, 5], strict=True)))

    def _age_at_cut(self, lost: pd.DataFrame) -> float:
        """Of the samples lost, the longest that one had waited when its node's power failed."""
        if lost.empty or not self.cuts:
            return np.nan
        cuts = pd.DataFrame(self.cuts, columns=["node", "cut"], dtype=float)
        after = pd.merge_asof(
            lost.sort_values("taken"),
            cuts.sort_values("cut"),
            left_on="taken",
            right_on="cut",
            by="node",
            direction="forward",
        )
        return float((after["cut"].fillna(self._simulation.time()) - after["taken"]).max())


def _numbered(table: pd.DataFrame, time: str) -> pd.DataFrame:
    """Tells apart a node's samples whose values happen to be the same."""
    table = table.sort_values(time, kind="stable")
    return table.assign(occurrence=table.groupby(_KEY).cumcount())


def _rounded(number: SupportsFloat, decimals: int = 2) -> float | None:
    return None if np.isnan(float(number)) else round(float(number), decimals)
