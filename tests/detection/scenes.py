"""Small made-up networks, as a table of values with a row per step."""

import numpy as np

from spotmesh.detection import replay
from spotmesh.network import Network
from spotmesh.records import Readings
from spotmesh.settings.detection import Watch

START = 1_767_225_600.0
STEP = 60.0
SIDE = 6
NAMES = tuple(f"s{number:02}" for number in range(SIDE * SIDE))
GRID = Network(NAMES, np.array([divmod(site, SIDE) for site in range(len(NAMES))]) * 500.0, geographic=False)
CORNER, FAR_CORNER = [0, 1, 6, 7], [28, 29, 34, 35]


def calm(steps, sites=SIDE * SIDE, seed=0):
    """Values around 20, with a spread of 1."""
    return np.random.default_rng(seed).normal(20, 1, (steps, sites)).round(2)


def listed(rows, positions=None):
    """Readings from (seconds after START, site, channel, value[, received[, flags]]), in the order given."""
    rows = [(*row, *(row[0], 0)[len(row) - 4 :]) for row in rows]
    time, site, channel, value, received, flags = zip(*rows, strict=True)
    (sites, site), (channels, channel) = (np.unique(names, return_inverse=True) for names in (site, channel))
    time, received = (START + np.array(times, float) for times in (time, received))
    numbers = site.astype(np.int32), channel.astype(np.int32)
    value, flags = np.array(value, float), np.array(flags, np.uint8)
    return Readings(sites.tolist(), channels.tolist(), *numbers, time, received, value, flags, positions)


def readings(values=None, step=STEP, **channels):
    """Each value is taken mid-step and arrives at once. NaN is no reading."""
    channels = channels or {"pm25": values}
    table = np.stack(list(channels.values()), axis=-1)
    when, site, channel = np.nonzero(~np.isnan(table))
    time, numbers = START + (when + 0.5) * step, (site.astype(np.int32), channel.astype(np.int32))
    flags = np.zeros(len(time), np.uint8)
    return Readings(NAMES, tuple(channels), *numbers, time, time.copy(), table[when, site, channel], flags)


def watch(step=STEP, false_alarms="1/7d", detection=(), **tables):
    return Watch.model_validate(
        {"detection": {"step": step, "false_alarms": false_alarms, **dict(detection)}, **tables}
    )


def alarms(recording, network=GRID, **settings):
    recording = recording if isinstance(recording, Readings) else readings(recording)
    return replay(recording, network, watch(**settings)).alarms


def step_of(time, step=STEP):
    """The step that ends at, or holds, this time."""
    return int(np.ceil((time - START) / step)) - 1


def named(sites):
    return {NAMES[site] for site in sites}


def kinds(found):
    return [alarm.cause if alarm.kind == "fault" else alarm.kind for alarm in found]
