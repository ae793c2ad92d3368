import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import spotmesh
from benchmarks.methods_streams import START, grid, readings_of
from spotmesh.planning.backtest.events import PAST_LIMIT, inject, usual
from spotmesh.planning.backtest.page import write_backtest_page
from spotmesh.planning.backtest.trials import STATISTICAL, Ground, run_trial
from spotmesh.settings.detection import Channel, Watch
from spotmesh.units import DAY, HOUR

NETWORK = grid(5)
LIMITED = Watch(detection={"step": "1h"}, channels={"dose": {"limit": 100}})


@pytest.fixture(scope="module")
def readings():
    values = np.random.default_rng(0).normal(50, 1, (400, 25))
    values[[200, 300], [3, 20]] = 120
    return readings_of(NETWORK, step=HOUR, dose=values)


def run(readings, settings=LIMITED, **options):
    options = {"false_alarms": ["1/7d", "1/2d"], "events": 24, "sizes": [0.1, 10], "threads": 1} | options
    return spotmesh.backtest(readings, NETWORK, settings, **options)


@pytest.fixture(scope="module")
def result(readings):
    return run(readings)


def test_large_events_are_caught_and_tiny_ones_are_not(result):
    budget = result.outcomes[0]
    assert (budget.name, budget.overall.events) == ("budget 1/7d", 24)
    assert budget.by_size["0.1 x noise"].caught == 0
    assert budget.by_size["10 x noise"].caught >= 0.75
    assert budget.by_size["10 x noise"].delay <= 3 * HOUR
    assert budget.overall.precision > 0.8


def test_redundancy_buys_quiet_with_delay(result):
    rules = {outcome.name: outcome for outcome in result.outcomes if outcome.kind == "rule"}
    one, twice, two = (rules[name] for name in ("one sensor", "one sensor twice", "two sensors"))
    assert (one.false_alarms, twice.false_alarms, two.false_alarms) == (2, 0, 0)
    assert one.per_week == pytest.approx(2 * 168 / (400 - 400 // 3))
    # From 50 to 125 in six hours passes 100 after four, and the next reading comes at half past.
    assert (one.overall.delay, twice.overall.delay) == (4.5 * HOUR, 5.5 * HOUR)
    assert (one.by_shape["one site"].caught, two.by_shape["one site"].caught) == (1, 0)
    assert one.by_size["10 x noise"].caught == 0
    assert set(rules) - {"one sensor", "one sensor twice", "two sensors"} == {
        "tiered (yours)",
        "two within 1,500 m",
    }


def test_a_branch_equals_a_whole_replay_with_that_event_alone(readings, result):
    events = [event for event in result.events if event.size == "10 x noise"][:4]
    trial = run_trial(Ground(readings, NETWORK, HOUR, events), LIMITED)
    whole = spotmesh.replay(readings, NETWORK, LIMITED).alarms
    assert {alarm.id for alarm in trial.background} == {alarm.id for alarm in whole if alarm.kind != "fault"}
    for event, catches in zip(events, trial.catches, strict=True):
        changes = spotmesh.replay(inject(event, readings, Channel(), HOUR), NETWORK, LIMITED).changes
        first = min(
            alarm.opened
            for alarm in changes
            if alarm.opened >= event.start and {*alarm.sites} & {*event.sites}
        )
        assert catches[STATISTICAL].delay == first - event.start


def test_an_event_changes_its_own_sites_and_times_within_the_sensors_range(readings, result):
    event = next(event for event in result.events if event.size == PAST_LIMIT and event.shape == "plume")
    changed = inject(event, readings, Channel(valid=(0, 110)), HOUR)
    rows = readings[changed.value != readings.value]
    assert {readings.sites[site] for site in rows.site} == set(event.sites)
    assert event.start < rows.time.min() < rows.time.max() < event.end
    assert changed.value[changed.value != readings.value].max() == 110


def test_noise_is_each_sites_own_without_the_weather():
    rng = np.random.default_rng(1)
    spreads = np.linspace(1, 2, 25)
    values = 50 + spreads * rng.normal(size=(1000, 25)) + 5 * rng.normal(size=(1000, 1))
    level, noise = usual(readings_of(NETWORK, step=HOUR, dose=values), HOUR, counts=False)
    assert level == pytest.approx(50, abs=0.7)
    assert noise == pytest.approx(spreads, rel=0.15)


def test_a_channel_watched_for_falls_gets_falls(readings):
    found = run(
        replace(readings, channels=("chlorine",)),
        Watch(channels={"chlorine": {"direction": "fall"}}),
        events=8,
    )
    assert all((event.changes < 0).all() for event in found.events)
    assert found.step == HOUR
    assert found.outcomes[0].by_size["10 x noise"].caught >= 0.75


def test_counts_get_events_in_steps_that_had_no_row():
    counts = np.random.default_rng(2).poisson(0.3, (200, 25)).astype(float)
    sparse = readings_of(NETWORK, calls=np.where(counts > 0, counts, np.nan))
    found = run(
        sparse, Watch(channels={"calls": {"kind": "count"}}), step="1d", false_alarms="1/100d", events=8
    )
    assert found.outcomes[0].by_size["10 x noise"].caught >= 0.75
    assert found.end == START + 200 * DAY


def test_threads_and_a_dask_cluster_give_the_answer_of_one_core(readings, result):
    from distributed import LocalCluster

    assert run(readings, threads=2).as_json() == result.as_json()
    with LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        assert run(readings, scheduler=cluster.scheduler_address).as_json() == result.as_json()
        assert cluster.scheduler.n_tasks >= 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"length": 200}, "at least 601 steps"),
        ({"events": 0}, "events"),
        ({"sizes": [-1]}, "size"),
        ({"channel": "doze"}, "did you mean 'dose'"),
        ({"false_alarms": "often"}, "count per duration"),
    ],
)
def test_bad_options_are_refused(readings, options, message):
    with pytest.raises(spotmesh.InputError, match=message):
        run(readings, **options)


def test_a_recording_with_no_one_channel_or_no_noise_is_refused():
    flat = np.ones((200, 25))
    with pytest.raises(spotmesh.InputError, match="--channel: a, b"):
        run(readings_of(NETWORK, a=flat, b=flat), Watch())
    with pytest.raises(spotmesh.InputError, match="never varies"):
        run(readings_of(NETWORK, a=flat), Watch())


def test_names_stay_text_on_the_page(result, tmp_path):
    marked = [replace(outcome, name="<b>x</b>") for outcome in result.outcomes]
    write_backtest_page(tmp_path / "page.html", replace(result, channel="<u>dose</u>", outcomes=marked))
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "<b>x" not in page
    assert "<u>dose" not in page
    assert "&lt;u&gt;dose" in page


def test_the_command_prints_tables_or_json_and_writes_a_page(cli, readings, tmp_path):
    sites = np.array(readings.sites)[readings.site]
    x, y = NETWORK.xy[readings.site].T
    pd.DataFrame({"time": readings.time, "site": sites, "value": readings.value}).to_csv(
        tmp_path / "r.csv", index=False
    )
    pd.DataFrame({"site": sites, "x": x, "y": y})[:25].to_csv(tmp_path / "s.csv", index=False)
    common = "backtest", tmp_path / "r.csv", "--sites", tmp_path / "s.csv", "--channel", "dose", "--events", 6
    document = json.loads(cli(*common, "--json", "--report", tmp_path / "page.html").stdout)
    assert [outcome["name"] for outcome in document["outcomes"]] == [
        "budget 1/28d",
        "budget 1/7d",
        "budget 1/1.75d",
    ]
    assert list(document["outcomes"][0]["by_size"]) == ["3 x noise", "6 x noise", "12 x noise"]
    assert not re.search(r"<(script|link)[^>]*(src|href)=.http", (tmp_path / "page.html").read_text("utf-8"))
    assert re.search(r"budget 2/month +\d+ .*%", cli(*common, "--false-alarms", "2/month").stdout)
