import json

import numpy as np
import pytest
from scipy import signal, special, stats

import spotmesh
from benchmarks.bayes_simulation import draw_prior
from spotmesh.scanning.bayes import sampler
from spotmesh.scanning.bayes.convergence import effective_draws, r_hat
from spotmesh.scanning.graph import graph_of, grid_edges
from spotmesh.scanning.likelihood import BERNOULLI, NORMAL, POISSON

EDGES = np.array([(0, 1), (1, 2), (0, 2), (2, 3)])
"""Of five sites, so that one has no neighbour."""


@pytest.mark.parametrize("model", [POISSON, BERNOULLI, NORMAL])
def test_the_chain_agrees_with_weighted_draws_from_the_prior(model):
    rng = np.random.default_rng(0)
    seen = np.array([2.0, 1.5, 0, -0.5, 0.3] if model == NORMAL else [12.0, 9, 4, 3, 5])
    weight = np.array([1.0, 2, 1, 1, 1]) if model == NORMAL else np.full(5, 20.0)
    shared, chance, effect = draw_prior(EDGES, 5, 300_000, rng)
    level, spread = shared[:, [sampler.LEVEL]], np.exp(shared[:, [sampler.SPREAD]])

    def likelihood(effect):
        if model == NORMAL:
            return stats.norm.pdf(
                seen, level + sampler.NORMAL_SIZE * spread * effect, spread / np.sqrt(weight)
            )
        if model == POISSON:
            return stats.poisson.pmf(seen, weight * np.exp(np.minimum(level - 1.3 + effect, 20)))
        link = level - 1.3 + effect
        return np.exp(seen * link - weight * np.logaddexp(0, link))

    on = chance * likelihood(effect)
    either = on + (1 - chance) * likelihood(0) + 1e-300
    wanted = np.average(on / either, axis=0, weights=either.prod(axis=1))
    data, start = sampler.Data(model, seen, weight, -1.3, 1.0), np.array(sampler.PRIOR_MEAN)
    found, _ = sampler.run_chain(data, graph_of(EDGES, 5), np.zeros((2, 5)), start, 300_000, rng)
    assert found == pytest.approx(wanted, abs=0.025)


def test_diagnostics_match_theory():
    noise = np.random.default_rng(1).normal(size=(4, 20_000))
    slow = signal.lfilter([1], [1, -0.9], noise)
    assert effective_draws(slow) == pytest.approx(slow.size * 0.1 / 1.9, rel=0.15)
    assert r_hat(slow) < 1.01
    assert r_hat(noise + np.array([[0], [0], [0], [2]])) == pytest.approx(np.sqrt(1 + 6 / 7), abs=0.02)
    assert r_hat(noise + np.linspace(0, 3, 20_000)) > 1.1


@pytest.fixture(scope="module")
def patch():
    hot = np.zeros((8, 8), bool)
    hot[1:4, 2:6] = True
    return hot.ravel()


@pytest.mark.parametrize("model", ["poisson", "bernoulli", "normal"])
@pytest.mark.parametrize("direction", ["high", "low"])
def test_the_map_finds_a_planted_patch(patch, model, direction):
    rng, effect = np.random.default_rng(2), patch * (1 if direction == "high" else -1)
    data = {"cases": rng.binomial(500, special.expit(effect - 3)), "population": np.full(64, 500)}
    data = {"values": rng.normal(4 * effect)} if model == "normal" else data
    found = spotmesh.scan(**data, edges=grid_edges(8, 8), method="bayes", model=model, direction=direction)
    assert len(np.setxor1d(found.clusters[0].sites, np.flatnonzero(patch))) <= 2
    assert found.clusters[0].probability > 0.9
    assert found.posterior[~patch].mean() < 0.1
    assert not found.notes


def test_a_flat_map_has_no_hotspot_on_any_number_of_threads():
    data = {
        "cases": np.random.default_rng(3).poisson(20, 64),
        "population": np.ones(64),
        "edges": grid_edges(8, 8),
    }
    one, four = (spotmesh.scan(**data, method="bayes", threads=threads, replicates=49) for threads in (1, 4))
    assert not one.clusters
    assert np.array_equal(one.posterior, four.posterior)


def test_chains_that_are_cut_short_say_so():
    cases = np.random.default_rng(4).poisson(20, 400)
    found = spotmesh.scan(
        cases=cases, population=np.ones(400), edges=grid_edges(20, 20), method="bayes", replicates=0
    )
    assert "not settled" in found.notes[0]


def test_the_command_maps_north_carolina(cli, shared_data):
    folder = shared_data / "scans" / "nc_sids"
    done = cli("scan", folder / "sites.csv", "--edges", folder / "edges.csv", "--method", "bayes", "--json")
    found = json.loads(done.stdout)
    assert min(found["posterior"][county] for county in ("Anson", "Robeson", "Halifax")) > 0.95
    assert found["diagnostics"]["r_hat"] <= 1.05
