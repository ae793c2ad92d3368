from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from spotmesh.detection.derived.automata import Automata, distance
from spotmesh.detection.derived.charts import Cusum, Ewma
from spotmesh.detection.derived.counts import CountModel, normal_scores
from spotmesh.detection.derived.crisis import CrisisIndex
from spotmesh.detection.derived.information import OWN_WEIGHT, mutual_information, normalised
from spotmesh.units import DAY, HOUR

WEEK = np.array([1, 1, 0.5, 0.45, 1.6, 1.2, 1.1])


@pytest.mark.parametrize("correlation", [0, 0.3, 0.5, -0.8, 0.95])
def test_mutual_information_agrees_with_the_closed_form_for_gaussians(correlation):
    x, noise = np.random.default_rng(0).normal(size=(2, 12, 1000))
    found = mutual_information(x, correlation * x + np.sqrt(1 - correlation**2) * noise).mean(keepdims=True)
    assert found == pytest.approx(-np.log(1 - correlation**2) / 2, abs=0.025)
    assert normalised(found) == pytest.approx(correlation**2, abs=0.03)


def test_mutual_information_equals_a_naive_kernel_estimate():
    x, y = np.random.default_rng(1).poisson([[4], [9]], (2, 60)).astype(float)
    y += x
    scores = stats.norm.ppf((stats.rankdata([x, y], axis=1) - 0.5) / 60)
    covariance = np.cov(scores, bias=True) * 60 ** (-1 / 3)
    gaps = scores.T[:, None] - scores.T
    weights = np.where(np.eye(60), OWN_WEIGHT, 1) / (59 + OWN_WEIGHT)
    joint = (stats.multivariate_normal(cov=covariance).pdf(gaps) * weights).sum(axis=1)
    alone = (stats.norm(scale=np.sqrt(covariance.diagonal())).pdf(gaps) * weights[..., None]).sum(axis=1)
    assert mutual_information(x[None], y[None]) == pytest.approx(
        np.log(joint / alone.prod(axis=1)).mean(), abs=2e-3
    )


def test_mutual_information_sees_what_correlation_does_not_and_skips_gaps():
    x, noise = np.random.default_rng(2).normal(size=(2, 4, 300))
    y = x**2 + 0.2 * noise
    y[1, ::3], y[2, 10:], y[3] = np.nan, np.nan, 7
    curved, gappy, few, constant = normalised(mutual_information(x, y))
    assert min(curved, gappy) > 0.5
    assert np.isnan(few)
    assert constant == 0


def chance_of(automata, string):
    states, symbols = automata.emit.shape[1:]
    total = 0
    for state, chance in enumerate(automata.start[0]):
        for symbol in string:
            chance, state = chance * automata.emit[0, state, symbol], (state * symbols + symbol) % states
        total += chance
    return total


@given(st.integers(2, 3), st.integers(0, 3), st.integers(1, 4), st.integers(0, 1000))
def test_distance_equals_enumeration(symbols, depth, longest, seed):
    rng = np.random.default_rng(seed)
    first, second = (Automata.fit(rng.poisson(2, (1, symbols**depth, symbols)), 0.1) for _ in range(2))
    weights = rng.dirichlet(np.ones(longest))
    strings = (
        string for length in range(1, longest + 1) for string in product(range(symbols), repeat=length)
    )
    total = sum(weights[len(s) - 1] * abs(chance_of(first, s) - chance_of(second, s)) / 2 for s in strings)
    assert distance(first, second, weights) == pytest.approx(total)
    assert distance(first, first, weights) == 0


def test_the_crisis_index_follows_pattern_and_neither_level_nor_spread():
    noise = np.random.default_rng(3).normal(size=(300, 40))
    changed = noise.copy()
    changed[260:, :20] = np.abs(noise[260:, :20]) * (-1) ** np.arange(40)[:, None]

    def last_index(values):
        index = CrisisIndex()
        return [index(row, np.zeros(40, bool)) for row in values][-1]

    found = last_index(changed)
    assert found[:20].mean() > found[20:].mean() + 2 * found[20:].std()
    assert np.array_equal(found, last_index(5 * changed + 100))


@given(st.integers(0, 60), st.floats(0.01, 50), st.floats(1e-4, 2))
def test_count_scores_are_mid_p_values(count, mean, spread):
    law = stats.nbinom(1 / spread, 1 / (1 + spread * mean))
    above, below = law.sf(count) + law.pmf(count) / 2, law.cdf(count - 1) + law.pmf(count) / 2
    wanted = stats.norm.isf(above) if above < below else stats.norm.ppf(below)
    assert normal_scores(*np.array([[count], [mean], [spread]], float)) == pytest.approx(wanted, abs=1e-5)


@pytest.mark.parametrize(("step", "overdispersion"), [(DAY, 0.05), (HOUR, 0.3)])
def test_the_count_model_learns_weekday_hour_and_overdispersion(step, overdispersion):
    rng, model, scores, errors = np.random.default_rng(4), CountModel(), [], []
    rates = rng.lognormal(2.5, 0.6, 50)
    for start in step * np.arange(700):
        mean = rates * WEEK[int(start // DAY) % 7] * (1 + 0.7 * np.sin(2 * np.pi * start / DAY))
        counts = rng.poisson(mean * rng.gamma(1 / overdispersion, overdispersion, 50)).astype(float)
        expected, score = model(start + step, step, counts, np.ones(50), np.zeros(50, bool))
        scores.append(score)
        errors.append(expected.sum() / mean.sum() - 1)
    assert model.overdispersion == pytest.approx(overdispersion, rel=0.15)
    assert np.std(errors[350:]) < 0.06
    assert np.mean(np.array(scores[350:]) > stats.norm.isf(0.01)) == pytest.approx(0.01, abs=0.003)


def test_the_count_model_does_not_learn_an_alarm_as_normal():
    rng, model = np.random.default_rng(5), CountModel()
    for day in range(300):
        held = (np.arange(6) == 0) & (day >= 100)
        expected, _ = model(day * DAY, DAY, rng.poisson(20 + 60.0 * held) * 1.0, np.ones(6), held)
    assert expected == pytest.approx(20, rel=0.15)


def test_charts_follow_their_recurrences_across_a_gap():
    ewma, cusum = Ewma(), Cusum()
    scores = np.array([[1.0], [2.0], [np.nan], [-1.0]])
    assert np.ravel([ewma(row) for row in scores]) == pytest.approx(
        np.sqrt(19) * np.array([0.1, 0.29, np.nan, 0.161]), nan_ok=True
    )
    assert np.isnan([cusum(row) for row in scores]).ravel().tolist() == [False, False, True, False]
    assert cusum.sums.tolist() == [[0.5, 0.5]]


@pytest.mark.parametrize("kind", [Ewma, Cusum])
def test_charts_are_on_the_normal_scale(kind):
    chart = kind()
    shown = np.array([chart(row) for row in np.random.default_rng(6).normal(size=(400, 500))])
    assert (shown > stats.norm.isf(0.01)).mean() == pytest.approx(0.01, abs=0.003)
    assert (shown < stats.norm.ppf(0.01)).mean() == pytest.approx(0.01, abs=0.003)
