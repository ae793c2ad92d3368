"""Counts, context and pattern through the detector that replay and the station share."""

import json
from contextlib import closing

import numpy as np
import pytest
from pydantic import ValidationError

from benchmarks.methods_streams import START, feed, grid, new_source, readings_of, visits, wandering, watch
from spotmesh.detection import Detector, replay
from spotmesh.station import Station
from spotmesh.station.folder import create_station
from spotmesh.units import DAY

NETWORK = grid(5)
PATCH = np.isin(np.arange(25), [6, 7, 11, 12])
HOT = {"s6", "s7", "s11", "s12"}
QUIET = "1/500d"
UNWATCHED = {"kind": "count", "direction": "none"}


def alarms_from(day, settings, network=NETWORK, **channels):
    found = replay(readings_of(network, **channels), network, settings).alarms
    return [alarm for alarm in found if alarm.opened > START + day * DAY]


def test_sparse_counts_with_no_rows_for_zeros_raise_one_hotspot_that_clears():
    rng, means = np.random.default_rng(0), np.full((160, 25), 0.2)
    means[120:126, PATCH] = 2.5
    counts = visits(rng, means).astype(float)
    [alarm] = alarms_from(
        110, watch(QUIET, fever={"kind": "count"}), fever=np.where(counts > 0, counts, np.nan)
    )
    assert len(HOT & {part.site for part in alarm.evidence} | HOT & set(alarm.sites)) >= 2
    assert alarm.opened <= START + 124 * DAY
    assert alarm.cleared is not None


def test_a_busy_weekday_is_no_alarm():
    counts = visits(np.random.default_rng(1), np.full((200, 25), 100.0), 0.001)
    assert not alarms_from(21, watch(QUIET, fever={"kind": "count"}), fever=counts)


def test_a_feed_that_was_down_does_not_alarm_on_its_return():
    counts = visits(np.random.default_rng(2), np.full((200, 25), 20.0)).astype(float)
    counts[120:160] = np.nan
    assert not alarms_from(110, watch(QUIET, fever={"kind": "count"}), fever=counts)


def test_a_pulse_counter_is_judged_by_the_readings_that_arrived():
    rng, means = np.random.default_rng(3), np.full((600, 25), 30.0)
    means[560:, PATCH] *= 1.4
    pulses = np.where(rng.random(means.shape) < 0.3, np.nan, rng.poisson(means))
    readings = readings_of(NETWORK, step=DAY / 4, cpm=pulses)
    found = replay(readings, NETWORK, watch(QUIET, cpm={"kind": "pulses"})).alarms
    [alarm] = [alarm for alarm in found if alarm.kind != "fault" and alarm.opened > START + 140 * DAY]
    assert HOT & set(alarm.sites)
    assert alarm.evidence[0].normal == pytest.approx(30, rel=0.06)


@pytest.mark.parametrize("chart", ["ewma", "cusum"])
def test_a_chart_catches_a_slow_shift_in_one_stream(chart):
    means = np.full((440, 1), 10.0)
    means[400:] = 16
    counts = visits(np.random.default_rng(4), means)
    found = alarms_from(100, watch(calls={"kind": "count", "chart": chart}), grid(1), calls=counts)
    assert START + 400 * DAY < found[0].opened < START + 430 * DAY


def test_a_lasting_rise_stays_in_alarm_until_it_is_marked_false():
    means = np.full((400, 25), 20.0)
    means[120:, PATCH] = 60
    counts, detector = (
        visits(np.random.default_rng(5), means),
        Detector(watch(QUIET, n={"kind": "count"}), NETWORK),
    )
    detector.feed(readings_of(NETWORK, n=counts[:350]))
    [alarm] = detector.open_alarms
    assert alarm.kind == "hotspot"
    detector.mark(alarm.id, "false")
    assert not detector.feed(readings_of(NETWORK, 350, n=counts[350:])).alarms


@pytest.fixture(scope="module")
def calm():
    return feed(np.random.default_rng(6), 220, 25)


@pytest.mark.parametrize("kind", ["count", "level"])
def test_a_new_source_alarms_alone_but_not_in_context_while_an_outbreak_still_does(calm, kind):
    after = new_source({name: table[180:] for name, table in calm.items()}, 0)
    jumped = {
        name: np.r_[calm[name][:180], 2 * after[name] if kind == "level" else after[name]] for name in calm
    }
    assert alarms_from(180, watch(QUIET, fever={"kind": kind}, visits=UNWATCHED), **jumped)
    settings = watch(QUIET, fever={"kind": kind, "context": "auto"}, visits=UNWATCHED)
    assert not alarms_from(180, settings, **jumped)
    jumped["fever"][210:, PATCH] *= 3
    assert set(alarms_from(180, settings, **jumped)[0].sites) <= HOT


def test_the_choice_is_shown_and_an_unrelated_or_opposite_stream_is_passed_over(calm):
    others = {"noise": np.random.default_rng(7).lognormal(size=(220, 25)), "opposite": 1 / calm["visits"]}

    def note(context, **channels):
        readings = readings_of(NETWORK, fever=calm["fever"], **channels)
        return replay(readings, NETWORK, watch(fever={"kind": "count", "context": context})).status.notes[-1]

    assert note("auto", visits=calm["visits"], **others).startswith("fever is watched as a ratio to visits")
    assert "alone" in note("auto", noise=others["noise"])
    assert "no calmer" in note("auto", **others)
    assert "vists has no readings" in note("vists", **others)


def test_a_level_that_is_watched_alone_is_watched_as_by_default(calm):
    noise = np.random.default_rng(7).lognormal(size=(220, 25))
    readings = readings_of(NETWORK, fever=calm["fever"], noise=noise)
    plain, auto = (
        Detector(watch(fever=fever), NETWORK).feed(readings) for fever in ({}, {"context": "auto"})
    )
    assert np.array_equal(plain.steps[-2].score, auto.steps[-2].score)
    assert plain.steps[-2].channel == "fever"


def test_streams_that_come_apart_are_seen_only_by_their_loss_of_information():
    rng = np.random.default_rng(8)
    inflow = rng.normal(50, 1, (630, 25))
    outflow = inflow + rng.normal(0, 0.1, inflow.shape)
    outflow[600:, PATCH] = rng.permutation(outflow[600:, PATCH])
    assert not alarms_from(600, watch(QUIET), inflow=inflow, outflow=outflow)
    found = alarms_from(600, watch(outflow={"follows": "inflow"}), inflow=inflow, outflow=outflow)
    assert found[0].channel == "outflow parting from inflow"
    assert HOT & set(found[0].sites)


def test_a_change_of_pattern_is_seen_only_by_the_crisis_index():
    rng = np.random.default_rng(9)
    flow = wandering(rng, (560, 25), 0.0)
    swings = wandering(rng, (60, 4), -0.9)
    flow[500:, PATCH] = (swings - swings.mean(axis=0)) / swings.std(axis=0)
    assert not alarms_from(500, watch(QUIET), flow=50 + flow)
    found = alarms_from(500, watch(QUIET, flow={"pattern": True}), flow=50 + flow)
    assert found[0].channel == "flow crisis index"
    assert HOT & set(found[0].sites)


EVERYTHING = {"kind": "count", "chart": "cusum", "context": "auto", "follows": "visits", "pattern": True}


def test_a_restart_and_sites_that_join_change_no_score(calm):
    settings = watch(fever=EVERYTHING | {"kind": "pulses"}, visits={"context": "fever"})
    late = (np.arange(220)[:, None] < 60) & (np.arange(25) >= 20)
    readings = readings_of(NETWORK, **{name: np.where(late, np.nan, table) for name, table in calm.items()})
    whole, detector, steps = Detector(settings, NETWORK).feed(readings).steps, Detector(settings, NETWORK), []
    for first in range(0, len(readings), 1777):
        steps += detector.feed(readings[first : first + 1777]).steps
        detector = Detector.restore(detector.snapshot(), settings, NETWORK)
    assert len({step.channel for step in whole if np.isfinite(step.score).sum() == 25}) == 4
    assert all(np.array_equal(a.score, b.score, equal_nan=True) for a, b in zip(whole, steps, strict=True))


@pytest.mark.parametrize(
    ("before", "after"), [({}, EVERYTHING), (EVERYTHING, {}), ({"context": "visits"}, EVERYTHING)]
)
def test_settings_may_change_across_a_restart(calm, before, after):
    readings, detector = readings_of(NETWORK, **calm), Detector(watch(fever=before), NETWORK)
    detector.feed(readings[:5000])
    steps = Detector.restore(detector.snapshot(), watch(fever=after), NETWORK).feed(readings[5000:]).steps
    last = [step for step in steps if step.channel == "fever"][-1]
    assert np.abs(last.score).max() < 6


@pytest.mark.parametrize("channel", [{"chart": "ewma"}, {"context": "fever"}, {"kind": "tally"}])
def test_settings_that_make_no_sense_are_refused(channel):
    with pytest.raises(ValidationError):
        watch(fever=channel)


def test_rows_that_count_once_are_pointed_out():
    twice = readings_of(NETWORK, fever=np.ones((5, 25)))[np.arange(250) // 2]
    assert "total in one row" in replay(twice, NETWORK, watch(fever={"kind": "count"})).status.notes[0]


def test_the_live_station_gives_the_alarms_of_replay_across_a_restart(tmp_path):
    means = np.full((70, 25), 0.5)
    means[55:60, PATCH] = 6
    counts = visits(np.random.default_rng(10), means).astype(float)
    readings, now = readings_of(NETWORK, fever=np.where(counts > 0, counts, np.nan)), [START]
    config = '[detection]\nstep = "1d"\nfalse_alarms = "1/100d"\n[channels.fever]\nkind = "count"\n'
    folder = create_station(tmp_path / "station", NETWORK, config).path
    for days in (range(40), range(40, 70)):
        with closing(Station(folder, lambda: now[0], durable=False)) as station:
            for day in days:
                now[0] = START + (day + 0.5) * DAY
                today = readings[readings.time == now[0]]
                rows = zip(today.site.tolist(), today.value.tolist(), strict=True)
                station.push(
                    [{"time": now[0], "site": f"s{s}", "channel": "fever", "value": v} for s, v in rows]
                )
                station.tick(flush=True)
            live = [(case.alarm.opened, case.alarm.sites) for case in station.alarms.recent()]
    replayed = replay(readings, NETWORK, watch(fever={"kind": "count"})).alarms
    assert sorted(live) == [(alarm.opened, alarm.sites) for alarm in replayed]
    assert any(HOT & set(sites) for _, sites in live)


def test_the_command_replays_new_york_fever(cli, shared_data, tmp_path):
    """The 24 days keep to the budget, and twenty more cases in the Bronx raise an alarm there."""
    folder, config, extra = shared_data / "scans" / "nyc_fever", tmp_path / "c.toml", tmp_path / "extra.csv"
    config.write_text('[channels.cases]\nkind = "count"\n')
    bronx = ["10452", "10453", "10456", "10457", "10458"]
    extra.write_text(
        "site,date,cases\n" + "".join(f"{z},2001-11-{day},2\n" for z in bronx for day in (25, 26))
    )
    options = (
        "--sites",
        folder / "sites.csv",
        "--config",
        config,
        "--channel",
        "cases",
        "--step",
        "1d",
        "--json",
    )
    done = cli("replay", folder / "counts.csv", extra, *options, "--false-alarms", "1/month")
    *earlier, alarm = json.loads(done.stdout)["alarms"]
    assert len(earlier) <= 2
    assert alarm["opened"] >= "2001-11-26"
    assert len(set(alarm["sites"]) & set(bronx)) >= 3
