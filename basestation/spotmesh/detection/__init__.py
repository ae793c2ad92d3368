"""Readings in, alarms out. No I/O and no clock."""

from spotmesh.detection.detector import Detector
from spotmesh.detection.ledger import Findings
from spotmesh.detection.replaying import Replay, network_for, overridden, replay
from spotmesh.detection.status import Status

__all__ = ["Detector", "Findings", "Replay", "Status", "network_for", "overridden", "replay"]
