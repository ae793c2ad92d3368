"""Counts, context and pattern, each beside the default on the same simulated readings."""

from pathlib import Path

import numpy as np

from benchmarks.harness import figure
from spotmesh.detection import Detector
from spotmesh.network import Network
from spotmesh.records import Readings
from spotmesh.settings.detection import Watch
from spotmesh.units import DAY

WEEK = np.array([1, 1, 0.5, 0.45, 1.6, 1.2, 1.1])
"""From Thursday, as the epoch was."""
START = 19_999 * DAY


def grid(side):
    xy = 1000.0 * np.indices((side, side)).reshape(2, -1).T
    return Network(tuple(f"s{site}" for site in range(side**2)), xy, geographic=False)


def readings_of(network, first=0, step=DAY, **channels):
    """From arrays by step and site. NaN gives no row."""
    table = np.stack(list(channels.values()), axis=1).astype(float)
    at, channel, site = np.nonzero(np.isfinite(table))
    time, columns = START + (first + at + 0.5) * step, (site.astype(np.int32), channel.astype(np.int32))
    flags = np.zeros(len(at), np.uint8)
    return Readings(network.sites, tuple(channels), *columns, time, time, table[at, channel, site], flags)


def watch(budget="1/100d", **channels):
    return Watch(detection={"step": "1d", "false_alarms": budget}, channels=channels)


def patch(network, rng, size=6):
    centre = network.xy[rng.integers(len(network.sites))] + rng.random(2)
    return np.isin(np.arange(len(network.sites)), np.hypot(*(network.xy - centre).T).argsort()[:size])


def visits(rng, means, overdispersion=0.03, first=0):
    week = WEEK[(first + np.arange(len(means))) % 7, None]
    return rng.poisson(means * week * rng.gamma(1 / overdispersion, overdispersion, means.shape))


def trials(network, settings, calm, changes, span):
    """Learn from a third of `calm`. Then at even times, branch off and feed each change's next `span` steps.

    A change takes the calm steps and their number, and gives the changed ones. Returns the false alarms in
    each 100 steps, and for each change the step at which each branch first alarmed (NaN: it did not).
    """
    steps, detector = len(next(iter(calm.values()))), Detector(settings, network, keep_steps=False)
    false, fed, delays = set(), 0, [[] for _ in changes]
    for first in range(steps // 3, steps - span, span + 1):
        ids = _alarms(detector, network, {name: table[fed:first] for name, table in calm.items()}, fed)
        false |= {alarm.id for alarm in ids if fed and alarm.opened > START + steps // 3 * DAY}
        saved, fed = detector.snapshot(), first
        for change, found in zip(changes, delays, strict=True):
            changed = change({name: table[first : first + span] for name, table in calm.items()}, first)
            # A step of counts waits two more for late rows.
            tail = {name: np.r_[changed[name], calm[name][first + span : first + span + 3]] for name in calm}
            alarms = _alarms(
                Detector.restore(saved, settings, network, keep_steps=False), network, tail, first
            )
            late = [(alarm.opened - START) / DAY - first for alarm in alarms]
            found.append(min((days for days in late if 0 < days <= span), default=np.nan))
    return 100 * len(false) / (fed - steps // 3), np.array(delays)


def _alarms(detector, network, channels, first):
    return [
        alarm
        for alarm in detector.feed(readings_of(network, first, **channels)).alarms
        if alarm.kind != "fault"
    ]


def _report(name, false, delays):
    caught = np.isfinite(delays)
    delay = np.median(delays[caught]) if caught.any() else np.nan
    figure(f"{name}: caught, delay, false alarms", f"{caught.mean():.2f} {delay:.0f} {false:.2f}")


def counts(full):
    network, steps = grid(7), 3000 if full else 1200
    for name, mean, rise in (("20 a day", 20, 0.4), ("0.2 a day", 0.2, 3)):
        rng = np.random.default_rng(0)
        means = np.tile(mean * rng.lognormal(0, 0.5, 49), (steps, 1))

        def outbreak(part, first, means=means, rise=rise):
            rng = np.random.default_rng(first)
            return {
                "visits": part["visits"] + visits(rng, rise * means[:7] * patch(network, rng), first=first)
            }

        calm = {"visits": visits(rng, means)}
        for kind in ("level", "count"):
            false, [delays] = trials(network, watch(visits={"kind": kind}), calm, [outbreak], 7)
            _report(f"{name}, {kind}", false, delays)


def charts(full):
    network, steps = grid(1), 12_000 if full else 4000
    calm = {"visits": visits(np.random.default_rng(0), np.full((steps, 1), 10.0))}

    def rise(share, days):
        def change(part, first):
            more = np.full((28, 1), 10 * share) * (np.arange(28) < days)[:, None]
            return {"visits": part["visits"] + visits(np.random.default_rng(first), more, first=first)}

        return change

    for channel in (
        {},
        {"kind": "count"},
        {"kind": "count", "chart": "ewma"},
        {"kind": "count", "chart": "cusum"},
    ):
        false, delays = trials(network, watch(visits=channel), calm, [rise(0.4, 28), rise(2, 1)], 28)
        for name, found in zip(("40% more for 4 weeks", "one bad day"), delays, strict=True):
            _report(f"{name}, {list(channel.values())[-1] if channel else 'level'}", false, found)


def feed(rng, steps, sites):
    """All visits, which swell and ebb with who is reporting, and the tenth of them that are for fever."""
    reporting = np.exp(0.25 * rng.normal(size=(steps, sites)))
    others = visits(rng, 200 * reporting * rng.lognormal(0, 0.3, sites), 0.001)
    return {"fever": rng.poisson(0.1 * others), "visits": others}


def new_source(part, first):
    """Another provider joins everywhere, with 60% as many visits and the same share of fever."""
    rng = np.random.default_rng(first)
    more = rng.poisson(0.6 * part["visits"])
    return {"fever": part["fever"] + rng.poisson(0.1 * more), "visits": part["visits"] + more}


def outbreak_in(network, size=0.4):
    def outbreak(part, first):
        rng = np.random.default_rng(first)
        more = rng.poisson(size * part["fever"] * patch(network, rng))
        return {name: table + more for name, table in part.items()}

    return outbreak


def context(full):
    """Points of a ROC curve: each budget's share of outbreaks caught against its share of feed jumps."""
    network = grid(5)
    calm, changes = (
        feed(np.random.default_rng(0), 1500 if full else 600, 25),
        [outbreak_in(network), new_source],
    )
    ways = {
        "alone": {"kind": "count"},
        "context auto": {"kind": "count", "context": "auto"},
    }
    curves = {name: {} for name in ways}
    for name, fever in ways.items():
        for budget in ("1/1000d", "1/300d", "1/100d", "1/50d", "1/25d") if full else ("1/300d", "1/100d"):
            settings = watch(budget, fever=fever, visits={"kind": "count", "direction": "none"})
            false, delays = trials(network, settings, calm, changes, 7)
            curves[name][budget] = np.isfinite(delays).mean(axis=1)
            shares = " ".join(f"{share:.2f}" for share in curves[name][budget])
            figure(f"{name}, {budget}: outbreaks, feed jumps, false alarms", f"{shares} {false:.2f}")
    if full:
        draw_roc(curves)


def draw_roc(curves):
    """Redraw the manual's picture from {way: {budget: (outbreaks, feed jumps)}}."""
    from matplotlib.figure import Figure

    picture = Figure(figsize=(5.6, 3.6), layout="constrained")
    axes = picture.subplots()
    axes.plot([0, 1], [0, 1], ":", color="grey", label="no better than chance")
    for (name, points), colour in zip(curves.items(), ("#d55e00", "#0072b2"), strict=True):
        outbreaks, jumps = np.transpose(list(points.values()))
        axes.plot(jumps, outbreaks, "o-", color=colour, label=name)
        for budget in (next(iter(points)), next(reversed(points))):
            at = points[budget][::-1]
            axes.annotate(budget, at, (0, -14), textcoords="offset points", ha="center", color=colour, size=8)
    axes.set(xlabel="Share of feed jumps that alarm", ylabel="Share of outbreaks caught", xlim=(-0.08, 1.08))
    axes.legend(loc="lower center", frameon=False)
    picture.savefig(Path(__file__).parents[1] / "docs" / "context-roc.png", dpi=110)


def parting(full):
    network, rng = grid(5), np.random.default_rng(0)
    inflow = 50 + wandering(rng, (3000 if full else 1500, 25), 0.0)
    calm = {"inflow": inflow, "outflow": inflow + 0.3 * rng.normal(size=inflow.shape)}

    def apart(part, first):
        """The outflow goes its own way, with the same mean and variance."""
        rng = np.random.default_rng(first)
        return part | {
            "outflow": np.where(patch(network, rng), rng.permutation(part["outflow"]), part["outflow"])
        }

    for name, outflow in (("default", {}), ("loss of information", {"follows": "inflow"})):
        false, [delays] = trials(network, watch(outflow=outflow), calm, [apart], 21)
        _report(f"two streams come apart, {name}", false, delays)


def wandering(rng, shape, memory):
    """Mean 0 and variance 1, whatever the memory."""
    values = rng.normal(size=shape)
    for step in range(1, len(values)):
        values[step] = memory * values[step - 1] + np.sqrt(1 - memory**2) * values[step]
    return values


def pattern(full):
    network = grid(6)
    calm = {"flow": 50 + wandering(np.random.default_rng(0), (6000 if full else 2500, 36), 0.0)}

    def hunting(part, first):
        """A valve that hunts: the flow swings from step to step, with the same mean and variance."""
        rng = np.random.default_rng(first)
        return {"flow": np.where(patch(network, rng), 50 + wandering(rng, (36, 36), -0.9), part["flow"])}

    def rise(part, first):
        return {"flow": part["flow"] + 1.0 * patch(network, np.random.default_rng(first))}

    for watched in (False, True):
        false, delays = trials(network, watch("1/300d", flow={"pattern": watched}), calm, [hunting, rise], 36)
        for name, found in zip(("hunting", "a rise of 1 sd"), delays, strict=True):
            _report(f"{name}, {'with the crisis index' if watched else 'level only'}", false, found)
