"""Counts and context on real recordings, and the time that a backtest takes."""

from dataclasses import replace

import numpy as np

import spotmesh
from benchmarks.harness import SHARED, command, figure
from spotmesh.settings.detection import Watch
from spotmesh.units import DAY

RECORDINGS = SHARED / "data" / "recordings"


def fever(full):
    folder = SHARED / "data" / "scans" / "nyc_fever"
    network = spotmesh.read_network(folder / "sites.csv", folder / "edges.csv")
    readings = spotmesh.read_readings([folder / "counts.csv"], channel="cases").readings
    for kind in ("level", "count"):
        settings = Watch(
            detection={"step": "1d", "false_alarms": "1/month"}, channels={"cases": {"kind": kind}}
        )
        alarms = spotmesh.replay(readings, network, settings).alarms
        figure(f"{kind}: alarms on the 24 days", sum(alarm.kind != "fault" for alarm in alarms))
        figure(f"{kind}: fault notices", sum(alarm.kind == "fault" for alarm in alarms))
        caught = []
        for centre in range(0, len(network.sites), 4 if full else 12):
            near = np.hypot(*(network.xy - network.xy[centre]).T).argsort()[:5]
            sites = [network.sites[site] for site in near]
            found = spotmesh.replay(_with_outbreak(readings, sites), network, settings).alarms
            new = (
                alarm
                for alarm in found
                if alarm.kind != "fault" and alarm.opened > readings.time.max() - 2 * DAY
            )
            caught.append(any({*alarm.sites} & {*sites} for alarm in new))
        figure(f"{kind}: caught, of a case a day in 5 zip codes for the last 3 days", np.mean(caught))


def _with_outbreak(readings, sites):
    names = [*readings.sites, *(site for site in sites if site not in readings.sites)]
    time = np.repeat(readings.time.max() - DAY * np.arange(3) + 1, len(sites))
    site = np.tile([names.index(site) for site in sites], 3)
    extra = {"site": site, "channel": 0, "time": time, "received": time, "value": 1, "flags": 0}
    longer = {name: np.insert(getattr(readings, name), [0] * len(time), rows) for name, rows in extra.items()}
    return replace(readings, sites=names, **longer)[np.argsort(longer["time"], kind="stable")]


def humidity(full):
    folder = RECORDINGS / "aberdeen_sds011"
    recording, network = (
        spotmesh.read_readings([folder / "readings.csv.gz"]),
        spotmesh.read_network(folder / "sites.csv", None),
    )
    for context in (None, "auto", "humidity"):
        settings = Watch(
            detection={"step": "1h"},
            channels={"pm25": {"context": context}, "humidity": {"direction": "none"}},
        )
        for note in spotmesh.replay(recording, network, settings).status.notes if context else ():
            print(f"  {note}")
        found = spotmesh.backtest(
            recording, network, settings, false_alarms="1/7d", events=360 if full else 120
        )
        [outcome] = found.outcomes
        figure(
            f"context {context}: caught, false alarms", f"{outcome.overall.caught:.2f} {outcome.false_alarms}"
        )


def backtest_speed(full):
    cases = [("aberdeen_sds011", "pm25"), *([("stuk_radiation", "dose_usv_h")] if full else [])]
    for name, channel in cases:
        files = RECORDINGS / name / "readings.csv.gz", "--sites", RECORDINGS / name / "sites.csv"
        run = command("backtest", *files, "--channel", channel, "--step", "1h", "--json")
        figure(f"backtest of {name}, 3 budgets and 96 events", run.seconds, "s")
        figure(f"backtest of {name}, memory", run.megabytes, "MB")
