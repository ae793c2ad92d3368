import pickle
import tracemalloc

import numpy as np
import pytest
from sklearn.linear_model import GammaRegressor, PoissonRegressor

from spotmesh import InputError
from spotmesh.parallel import Workers
from spotmesh.scanning import scan
from tests.scanning.maps import block, data_for, grid
from tests.scanning.oracles import upper_level_sets

INSIDE = block(15, slice(3, 6), slice(3, 6))


def hot(model="poisson", risk=2.0):
    return data_for(model, np.random.default_rng(1), np.where(INSIDE, risk, 1)) | grid(15)


def assert_same(one, other):
    assert one.null_statistics.tolist() == other.null_statistics.tolist()
    assert one.as_json() == other.as_json()


@pytest.mark.parametrize("method", ["multiscale", "uls", "circular", "network"])
@pytest.mark.parametrize("model", ["poisson", "normal"])
def test_the_seed_alone_decides_the_answer(method, model):
    one, many, reseeded = (
        scan(**hot(model), method=method, replicates=1200, **how)
        for how in ({"threads": 1}, {"threads": 5}, {"seed": 1})
    )
    assert_same(one, many)
    assert len(one.null_statistics) == 1200
    assert (one.null_statistics != reseeded.null_statistics).mean() > 0.5


def test_a_dask_cluster_gives_the_answer_of_one_core():
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        for options in ({"confidence": 0.9}, {"method": "circular", "null": "sar"}):
            data = hot() | {"replicates": 300} | options
            assert_same(scan(**data, scheduler=cluster.scheduler_address), scan(**data, threads=1))
        assert Workers(scheduler=cluster.scheduler_address).map(pow, 2, range(4)) == [1, 2, 4, 8]
        assert cluster.scheduler.n_tasks > 10


def test_an_address_that_is_no_scheduler():
    with pytest.raises(InputError, match="no dask scheduler"):
        scan(**hot(), scheduler="nonsense://")


def test_progress_rises_to_the_number_of_replicates():
    calls = []
    result = scan(**hot(), replicates=3000, progress=lambda *call: calls.append(call))
    assert calls == sorted(calls)
    assert len(calls) > 3
    assert calls[-1] == (3000, 3000)
    assert_same(pickle.loads(pickle.dumps(result)), result)


def test_memory_does_not_grow_with_replicates():
    def peak(replicates):
        tracemalloc.start()
        scan(
            **data_for("poisson", np.random.default_rng(0), np.ones(2500)),
            **grid(50),
            method="uls",
            replicates=replicates,
            threads=1,
        )
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    peak(9)
    assert peak(2000) < 1.2 * peak(100)


def test_early_stopping_stops_only_when_nothing_is_there():
    calm, full = (scan(**hot(risk=1), method="uls", early_stop=early) for early in (True, False))
    assert calm.null_statistics.tolist() == full.null_statistics[:128].tolist()
    assert calm.clusters[0].p_value == pytest.approx(full.clusters[0].p_value, abs=0.15)
    assert len(scan(**hot(), method="circular", early_stop=True).null_statistics) == 999


def test_gumbel_p_values_agree_with_many_replicates():
    few, many = (
        scan(**hot(risk=1.4), method="circular", gumbel=True, replicates=count).clusters[0]
        for count in (999, 20_000)
    )
    assert 0.001 < many.p_value < 0.5
    assert few.gumbel_p == pytest.approx(many.p_value, rel=0.35)
    assert scan(**hot(risk=3), method="circular", gumbel=True).clusters[0].gumbel_p < 1e-9


@pytest.mark.parametrize("method", ["circular", "uls"])
def test_a_lone_outlier_ties_with_every_shuffle(method):
    values = np.r_[1e6, np.random.default_rng(2).normal(size=224)]
    assert scan(values=values, **grid(15), method=method, replicates=99).clusters[0].p_value == 1


def test_relative_risk_is_the_rate_inside_over_the_rate_outside():
    first = scan(
        cases=[30, 5, 5, 10], population=[10, 10, 10, 20], edges=[(0, 1), (1, 2), (2, 3)], method="uls"
    ).clusters[0]
    assert (first.sites.tolist(), first.observed, first.expected, first.relative_risk) == ([0], 30, 10, 6)


def test_the_tree_holds_each_zone_under_its_parent():
    data = {"cases": np.random.default_rng(3).poisson(2, 36), "population": 1} | grid(6)
    tree = scan(**data, replicates=0).tree()
    zones = [frozenset(tree.sites(zone).tolist()) for zone in range(len(tree.parent))]
    assert set(zones) == upper_level_sets(data["cases"].astype(float), data["edges"].tolist())
    for zone, parent, peak in zip(zones, tree.parent, tree.peak, strict=True):
        assert (zones[parent] if parent >= 0 else None) == min(
            (other for other in zones if other > zone), key=len, default=None
        )
        assert data["cases"][peak] == data["cases"][list(zone)].max()


@pytest.mark.parametrize("model", ["poisson", "bernoulli", "normal"])
def test_the_confidence_set_closes_in_on_a_strong_cluster(model):
    weak, strong = (
        scan(**hot(model, risk), method="uls", confidence=0.95, replicates=0) for risk in (1.6, 4)
    )
    assert np.flatnonzero(INSIDE).tolist() in [zone.tolist() for zone in strong.confidence_set.zones]
    assert strong.membership[INSIDE].mean() > 0.9 > 0.01 > strong.membership[~INSIDE].mean()
    assert weak.membership[~INSIDE].mean() > 0.05


def test_two_equal_clusters_are_two_loci():
    other = block(15, slice(10, 13), slice(10, 13))
    kept = scan(
        cases=10 + 30 * (INSIDE | other), population=1, **grid(15), method="uls", confidence=0.95
    ).confidence_set
    assert kept.loci.tolist() == [0, 1]
    assert kept.membership.tolist() == (0.5 * (INSIDE | other)).tolist()


@pytest.mark.parametrize("model", ["poisson", "normal", "lognormal", "gamma"])
def test_a_covariate_explains_a_cluster_away(model):
    data = hot(model, 3) | {"method": "circular", "replicates": 199}
    known = {"risk": np.where(INSIDE, 3, 1)} if model == "poisson" else {"expected": np.where(INSIDE, 30, 10)}
    assert scan(**data).clusters[0].p_value == 1 / 200
    for adjustment in ({"covariates": INSIDE}, known):
        assert scan(**data, **adjustment).clusters[0].p_value > 0.02


def test_fitted_covariates_agree_with_scikit_learn():
    rng = np.random.default_rng(4)
    covariates, people = rng.normal(size=(225, 2)) * [1, 50] + [0, 1000], rng.uniform(50, 150, 225)
    cases, values = (
        rng.poisson(people / 10 * np.exp(covariates[:, 0] / 2)),
        rng.gamma(5, np.exp(covariates[:, 0])),
    )
    exact = {"alpha": 0, "solver": "newton-cholesky", "tol": 1e-12}
    rates = PoissonRegressor(**exact).fit(covariates, cases / people, people).predict(covariates)
    options = grid(15) | {"covariates": covariates, "method": "uls", "replicates": 0}
    assert scan(cases=cases, population=people, **options).expected == pytest.approx(rates * people)
    means = GammaRegressor(**exact).fit(covariates, values).predict(covariates)
    assert scan(values=values, model="gamma", **options).expected == pytest.approx(means)
