"""A node's status, in the user's names and units."""

from dataclasses import dataclass

from spotmesh.ingest.keys import Member, Setup


@dataclass(frozen=True)
class Health:
    site: str
    time: float
    battery: float | None
    """Volts."""
    rssi: int | None
    """Of its parent, in dBm."""
    parent: str | None
    hops: int
    backlog: int
    """Samples that wait for an acknowledgement."""
    dropped: int
    """Samples that its backlog has ever had to give up."""
    boots: int
    rejected: int
    """Packets and frames that failed its checks since it started."""
    failing: tuple[str, ...]
    """Channels that gave no value at the last sample."""
    gateway: bool
    clock_error: float
    """Seconds that its clock was ahead, less the time in transit."""


def health_of(
    status: dict[str, int], member: Member, setup: Setup | None, parent: Member | None, received: float
) -> Health:
    channels = setup.channels if setup else []
    return Health(
        site=member.site,
        time=received,
        battery=status["battery"] / 1000 or None,
        rssi=status["rssi"] or None,
        parent=parent.site if parent else None,
        failing=tuple(name for index, (name, _) in enumerate(channels) if status["failing"] >> index & 1),
        gateway=bool(status["gateway"]),
        clock_error=round(status["time"] / 1000 - received, 3),
        **{name: status[name] for name in ("hops", "backlog", "dropped", "boots", "rejected")},
    )
