"""Run detection once on made-up readings, so that its kernels are ready before an alarm needs them."""

from collections.abc import Iterator

import numpy as np

from spotmesh.detection import Detector
from spotmesh.ingest.plain_runs import PlainRuns
from spotmesh.network import Network
from spotmesh.records import Readings
from spotmesh.settings.detection import Channel, Watch

SIDE, STEPS, EVENT_STEPS = 4, 72, 6


def rehearse() -> Iterator[None]:
    """Yields after each step. The first is all that fixed limits need."""
    count, random = SIDE * SIDE, np.random.default_rng(0)
    site = np.arange(count, dtype=np.int32)
    network = Network(tuple(map(str, site)), 100.0 * np.column_stack(np.divmod(site, SIDE)), geographic=False)
    detector = Detector(Watch(channels={"level": Channel(limit=100)}), network, step=60)
    for step in range(STEPS):
        time, value = np.full(count, 1e9 + 60 * step), random.normal(20, 1, count)
        value[:SIDE] += 100 * (step == 0) + 20 * (step >= STEPS - EVENT_STEPS)
        detector.feed(
            Readings(network.sites, ("level",), site, 0 * site, time, time, value, np.zeros(count, np.uint8))
        )
        yield
        if step == 0:
            PlainRuns()  # one kernel compiles at a time, and an urgent frame must not wait for the scan's
