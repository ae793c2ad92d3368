"""All that detection remembers."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spotmesh.detection.atlas import Atlas, Layout, Names
from spotmesh.detection.budget import Budget
from spotmesh.detection.cadence import Cadence
from spotmesh.detection.covariance import Covariance, Pattern
from spotmesh.detection.erratic import Erratic, Record
from spotmesh.detection.event import Event, Member
from spotmesh.detection.events import Events
from spotmesh.detection.health import Health, Notice
from spotmesh.detection.intake import Intake
from spotmesh.detection.ledger import Ledger
from spotmesh.detection.rules import Breach, Limit
from spotmesh.detection.shifts import Shift, Shifts
from spotmesh.detection.signals import Signals
from spotmesh.detection.stages import Signal
from spotmesh.detection.watcher import Watcher
from spotmesh.network import Network
from spotmesh.records import Alarm, Evidence
from spotmesh.scanning.graph import Graph


@dataclass
class State:
    now: float = -np.inf
    atlas: Atlas = field(default_factory=Atlas)
    channels: Names = field(default_factory=Names)
    ledger: Ledger = field(default_factory=Ledger)
    limits: dict[str, Limit] = field(default_factory=dict)
    health: Health = field(default_factory=Health)
    intake: Intake = field(default_factory=Intake)
    cadence: Cadence = field(default_factory=Cadence)
    watcher: Watcher | None = None
    """None until the step is known."""
    stages: list[dict[str, NDArray[Any]]] = field(default_factory=list)
    """As they stood at the last snapshot."""
    budget: float = 0.0
    moved: dict[int, int] = field(default_factory=dict)
    """The step in which each site last moved."""
    shapes: dict[str, str] = field(default_factory=dict)
    """The settings of each declared channel that what was learnt of it rests on."""


CLASSES = (
    State, Atlas, Layout, Names, Graph, Network, Ledger, Alarm, Evidence, Limit, Breach, Health, Notice,
    Intake, Cadence, Watcher, Signals, Signal, Budget, Covariance, Pattern, Events, Event, Member, Shifts,
    Shift, Erratic, Record,
)  # fmt: skip
