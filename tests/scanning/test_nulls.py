import numpy as np
import pytest
from scipy import stats

from spotmesh.scanning import scan
from spotmesh.scanning.count_null import CountNull
from spotmesh.scanning.engine import split_arguments
from spotmesh.scanning.nulls import plain_null
from spotmesh.scanning.sample import sample_of
from tests.scanning.maps import autocorrelated, block, data_for, grid

DRAWS = 20_000


def assert_follows(counts, distribution):
    edges = np.unique(distribution.ppf(np.linspace(0.02, 0.98, 12)))
    chances = np.diff(np.r_[0, distribution.cdf(edges), 1])
    seen = np.bincount(np.searchsorted(edges, counts), minlength=len(chances))
    assert not seen[chances < 1e-12].any()
    if (chances >= 1e-12).sum() > 1:
        assert stats.chisquare(seen[chances >= 1e-12], chances[chances >= 1e-12] * len(counts)).pvalue > 1e-4


@pytest.mark.parametrize("total", [0, 3, 40, 5000, 3_000_000])
def test_poisson_counts_are_multinomial(total):
    weights = np.array([0, 0.02, 1, 7.5, 30, 61.48])
    draws = CountNull(weights, total, False, 1).draw(0, DRAWS if total < 1e6 else 3000)
    assert (draws.sum(axis=1) == total).all()
    for cells in ([0], [1], [2], [4], [3, 5]):
        assert_follows(draws[:, cells].sum(axis=1), stats.binom(total, weights[cells].sum() / 100))


@pytest.mark.parametrize("total", [1, 30, 2500, 4900, 5000])
def test_bernoulli_counts_are_hypergeometric(total):
    people = np.array([0, 1, 9, 290, 4700.0])
    draws = CountNull(people, total, True, 2).draw(0, DRAWS)
    assert (draws.sum(axis=1) == total).all()
    assert (draws <= people).all()
    for cell in range(1, 5):
        assert_follows(draws[:, cell], stats.hypergeom(5000, int(people[cell]), total))


def test_counts_with_no_fixed_total_are_poisson():
    means = np.array([0.05, 2.2, 17, 940])
    draws = CountNull(means, None, False, 3).draw(0, DRAWS)
    for cell, mean in enumerate(means):
        assert_follows(draws[:, cell], stats.poisson(mean))
    assert_follows(draws.sum(axis=1), stats.poisson(means.sum()))


def test_values_are_shuffled_evenly():
    draws = plain_null(sample_of(*split_arguments({"values": [1, 2, 4, 8]})), 0).draw(0, DRAWS)
    orders = np.unique(draws, axis=0, return_counts=True)[1]
    assert len(orders) == 24
    assert stats.chisquare(orders).pvalue > 1e-4


def test_the_permutation_null_keeps_both_margins():
    cases = np.random.default_rng(0).poisson(3, (9, 5))
    draws = (
        plain_null(sample_of(*split_arguments({"cases": cases} | grid(3))), 0).draw(0, 5000).reshape(-1, 5, 9)
    )
    assert (draws.sum(axis=1) == cases.sum(axis=1)).all()
    assert (draws.sum(axis=2) == cases.sum(axis=0)).all()
    assert_follows(draws[:, 2, 4], stats.hypergeom(cases.sum(), cases[4].sum(), cases[:, 2].sum()))


@pytest.mark.parametrize("method", ["multiscale", "uls", "circular", "network"])
def test_p_values_are_even_without_a_cluster(method):
    rng = np.random.default_rng(5)
    sets = [data_for(model, rng, np.ones(64)) | grid(8) for model in ("poisson", "normal") * 75]
    p = np.array(
        [
            scan(**data, method=method, replicates=39, seed=seed, max_clusters=1, threads=1)
            .clusters[0]
            .p_value
            for seed, data in enumerate(sets)
        ]
    )
    assert (p <= 0.05).mean() < 0.11
    assert 0.43 < p.mean() < 0.6


@pytest.mark.parametrize("null", ["sar", "car"])
@pytest.mark.parametrize("counts", [False, True])
def test_a_fitted_null_is_not_fooled_by_autocorrelation(null, counts):
    rng, alarms = np.random.default_rng(6), {"plain": 0, null: 0}
    for _ in range(12):
        field = autocorrelated(rng, 10, 0.7)
        data = (
            {"cases": rng.poisson(20 * np.exp(0.2 * field)), "population": 1} if counts else {"values": field}
        )
        for name in alarms:
            alarms[name] += (
                scan(**data, **grid(10), method="circular", null=name, replicates=99, threads=1)
                .clusters[0]
                .p_value
                <= 0.05
            )
    assert alarms["plain"] >= 8
    assert alarms[null] <= 3


def test_the_fit_recovers_the_field_and_still_finds_a_cluster():
    rng, inside = np.random.default_rng(7), block(30, slice(5, 8), slice(5, 8))
    field = autocorrelated(rng, 30, 0.6)
    counts = scan(
        cases=rng.poisson(50 * np.exp(0.3 * field)),
        population=1,
        **grid(30),
        method="uls",
        null="sar",
        replicates=0,
    )
    assert counts.diagnostics == pytest.approx({"rho": 0.6, "sd": 0.3}, abs=0.08)
    found = scan(
        values=field + 5 * inside, **grid(30), method="circular", null="sar", replicates=99
    ).clusters[0]
    assert found.p_value == 0.01
    assert set(found.sites) == set(np.flatnonzero(inside))
