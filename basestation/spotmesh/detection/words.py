"""Phrases for an alarm's summary."""

from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np

from spotmesh.detection.ledger import Context
from spotmesh.units import count_of

NAMED = 4


def listed(names: Sequence[str]) -> str:
    """`a`, `a and b` or `a, b and c`."""
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def sites_phrase(context: Context, sites: Sequence[str]) -> str:
    """`Mill Lane` or `6 sites (a, b, c, d and 2 more)`."""
    labels = [context.atlas.network.names.get(site, site) for site in sites[:NAMED]]
    if len(sites) == 1:
        return labels[0]
    rest = [f"{len(sites) - NAMED:,} more"] if len(sites) > NAMED else []
    return f"{count_of(len(sites), 'site')} ({listed(labels + rest)})"


def number(value: float) -> str:
    """Four significant digits, with no exponent unless it is extreme."""
    if value and not 1e-6 <= abs(value) < 1e12:
        return f"{value:.3g}"
    return np.format_float_positional(value, max(4, len(str(int(abs(value))))), fractional=False, trim="-")


def amount(context: Context, channel: str, value: float) -> str:
    return f"{number(value)} {context.settings.channel(channel).unit}".rstrip()


def moment(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%d %H:%M UTC")
