"""Notices about sensors' health. Many sites with one fault at one time are one notice."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spotmesh.detection import checks
from spotmesh.detection.arrays import Records
from spotmesh.detection.ledger import Context
from spotmesh.detection.words import amount, listed, moment, number, sites_phrase
from spotmesh.records import Evidence
from spotmesh.units import describe_duration

CAUSES = {
    "silent": checks.SILENT,
    "stuck": checks.STUCK,
    "range": checks.RANGE,
    "clock": checks.CLOCK,
    "battery": checks.BATTERY,
}
OUTAGE = 3
"""Sites that must fail together to share a notice."""
GATHERING = 6
"""Steps for which a shared notice takes in more sites."""


@dataclass
class Notice:
    alarm: str
    cause: str
    opened: float
    sites: list[int]
    most: int


@dataclass
class Health:
    notices: list[Notice] = field(default_factory=list)

    def review(self, context: Context, sites: Records, streams: Records, now: float, step: float) -> None:
        """Bring the notices into line with the streams' faults."""
        faults = np.bitwise_or.reduce(streams["faults"], axis=0)
        for cause, bit in CAUSES.items():
            failing = set(np.flatnonzero(faults & bit).tolist())
            fading = set(np.flatnonzero(faults & checks.QUIET).tolist()) if cause == "silent" else failing
            for notice in [notice for notice in self.notices if notice.cause == cause]:
                self._shrink(context, notice, fading, sites, streams, now)
            told = {site for notice in self.notices if notice.cause == cause for site in notice.sites}
            if failing - told:
                together = len(fading - told) >= min(OUTAGE, max(len(sites), 2))
                self._tell(
                    context,
                    cause,
                    sorted((fading if together else failing) - told),
                    sites,
                    streams,
                    now,
                    step,
                )

    def _shrink(
        self,
        context: Context,
        notice: Notice,
        failing: set[int],
        sites: Records,
        streams: Records,
        now: float,
    ) -> None:
        left = [site for site in notice.sites if site in failing]
        if not left:
            self.notices.remove(notice)
            context.clear(notice.alarm, now)
        elif left != notice.sites:
            notice.sites = left
            context.revise(notice.alarm, now, **_facts(context, notice.cause, left, sites, streams))

    def _tell(
        self,
        context: Context,
        cause: str,
        new: list[int],
        sites: Records,
        streams: Records,
        now: float,
        step: float,
    ) -> None:
        for notice in self.notices:
            if notice.cause == cause and notice.most > 1 and now - notice.opened <= GATHERING * step:
                notice.sites += new
                context.revise(notice.alarm, now, **_facts(context, cause, notice.sites, sites, streams))
                return
        for group in [new] if len(new) >= min(OUTAGE, max(len(sites), 2)) else [[site] for site in new]:
            names = _channels(context, cause, group, streams)
            alarm = context.open(
                now,
                kind="fault",
                channel=names[0] if len(names) == 1 and cause != "clock" else None,
                severity="warning" if len(group) > 1 or len(sites) == 1 else "info",
                sites=context.site_names(group),
                cause=cause,
                **_facts(context, cause, group, sites, streams),
            )
            self.notices.append(Notice(alarm, cause, now, group, len(group)))


def _channels(context: Context, cause: str, group: list[int], streams: Records) -> list[str]:
    bits = CAUSES[cause] | (checks.QUIET if cause == "silent" else 0)
    return [
        context.channels.names[at] for at in np.flatnonzero((streams["faults"][:, group] & bits).any(axis=1))
    ]


def _facts(
    context: Context, cause: str, group: list[int], sites: Records, streams: Records
) -> dict[str, Any]:
    names, channels = context.site_names(group), _channels(context, cause, group, streams)
    where, what = sites_phrase(context, names), listed(channels)
    own = streams[context.channels.numbers[channels[0]], group]
    stream = own[np.argmax(own["faults"] & CAUSES[cause])]
    if cause == "silent":
        summary = f"No {what} from {where} since {moment(stream['heard'])}."
        summary += " Check the gateway and the link to the station." if len(group) > 1 else ""
    elif cause == "stuck":
        summary = f"{what} is stuck at {where}: {amount(context, channels[0], stream['value'])} since "
        summary += f"{moment(stream['run_since'])}. It has no vote in the scan until it changes."
    elif cause == "range":
        summary = (
            f"{what} is out of its valid range at {where}: {amount(context, channels[0], stream['outlier'])}."
        )
    elif cause == "battery":
        summary = f"The battery is low at {where}: {number(stream['value'])}."
    else:
        shift = sites["shift"][group].max()
        state = f"{describe_duration(shift)} behind" if shift else "wrong"
        summary = f"The clock is {state} at {where}. The readings count by when they arrive."
    return {"summary": summary, "evidence": tuple(map(Evidence, names))}
