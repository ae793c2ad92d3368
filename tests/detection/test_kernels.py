"""The compiled parts against plain linear algebra."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from spotmesh.detection import covariance, zones
from spotmesh.detection.atlas import Atlas
from spotmesh.detection.normal import median_of
from spotmesh.detection.tails import threshold_of
from spotmesh.network import Network


@given(st.lists(st.integers(-5, 5), min_size=1, max_size=40))
def test_median(values):
    assert median_of(np.array([*values, 99], float), len(values)) == np.median(values)


def learnt(seed, sites=14):
    """A small network after learning, a step with gaps, and the exact precision of those who reported."""
    rng, names = np.random.default_rng(seed), tuple(map(str, range(sites)))
    atlas = Atlas(network=Network(names, rng.random((sites, 2)), False), geographic=False)
    for name in names:
        atlas.sites.number(name)
    atlas.place_new_sites()
    atlas.lay_out(sites)
    pattern, known = covariance.pattern_of(atlas.layout.nearest), covariance.Covariance()
    known.carry_over(None, pattern, 1)
    past = rng.normal(size=(300, sites)) @ rng.normal(size=(sites, sites))
    for z in past:
        covariance.learn_pairs(pattern.pairs, known.moments[0], z, 1.0)
    z = np.where(rng.random(sites) < 0.2, np.nan, rng.normal(1, 1.5, sites))
    covariance.refresh(pattern, known.moments[0], known.factor[0], known.present[0], z, 0, 1)
    scaled = past / np.sqrt((past**2).sum(axis=0))
    trust = covariance.SHRINK * 300 / (300 + covariance.PRIOR_STEPS)
    correlation, seen = trust * scaled.T @ scaled + (1 - trust) * np.eye(sites), ~np.isnan(z)
    precision = np.zeros((sites, sites))
    precision[np.ix_(seen, seen)] = np.linalg.inv(correlation[np.ix_(seen, seen)])
    factor = np.zeros((sites, sites + 1))
    np.put_along_axis(factor, pattern.family, known.factor[0], axis=1)
    return atlas.layout, pattern, known.factor[0], factor[:, :-1], z, precision


@pytest.mark.parametrize("seed", range(5))
def test_the_factor_is_the_precision_with_missing_sites_marginalised(seed):
    *_, factor, _, precision = learnt(seed)
    assert factor.T @ factor == pytest.approx(precision, abs=1e-3)


def test_correlations_that_contradict_one_another_give_a_tame_factor():
    _, pattern, factor, *_ = learnt(0, 30)
    moments = np.full((len(pattern.pairs), 4), 500, np.float32)
    moments[:, 1] *= np.random.default_rng(0).uniform(-1, 1, len(moments))
    covariance.refresh(pattern, moments, factor, np.zeros(30, bool), np.ones(30), 0, 1)
    assert np.abs(factor).max() < 10


@pytest.mark.parametrize("seed", range(12))
def test_the_best_zone_of_each_class_is_the_one_that_enumeration_finds(seed):
    layout, pattern, packed, factor, z, _ = learnt(seed, 24)
    seen, plain = ~np.isnan(z), np.nan_to_num(z)
    joined = np.array([[other in layout.around(site) for other in range(24)] for site in range(24)])
    smoothed = (zones.OWN_WEIGHT * z + joined @ plain) / np.sqrt(
        zones.OWN_WEIGHT**2 + joined @ seen.astype(int)
    )
    candidates = []
    for surface, floor in ((z, zones.RAW_FLOOR), (smoothed, zones.SMOOTH_FLOOR)):
        for level in surface[surface >= floor]:
            inside = np.flatnonzero(surface >= level)
            count, part = connected_components(joined[np.ix_(inside, inside)])
            candidates += [inside[part == number] for number in range(count)]
    for near in layout.nearest[(smoothed >= zones.WINDOW_FLOOR) & (z > 0), : zones.WINDOW]:
        candidates += [near[seen[near]][:size] for size in range(2, zones.WINDOW + 1)]

    expected, surprise = np.zeros(zones.CLASSES), factor @ plain
    for zone in (zone for zone in candidates if 2 <= len(zone) <= seen.sum() // 2):
        image, touched = factor[:, zone].sum(axis=1), factor[:, zone].any(axis=1)
        score = image @ surprise / np.linalg.norm(image)
        misfit = (zones.CALM + (surprise[touched] ** 2).sum() - score**2) / (zones.CALM + touched.sum() - 1)
        score = min(score, 2 * z[zone].sum() / np.sqrt(len(zone))) / min(np.sqrt(misfit), zones.MOST_MISFIT)
        size = np.searchsorted(zones.SIZE_CLASSES, len(zone), "right") - 1
        expected[size] = max(expected[size], score)
    best, found = np.zeros(zones.CLASSES), np.zeros((zones.CLASSES, 24), bool)
    zones.search(layout.graph, layout.nearest, pattern, packed, z, best, found)
    assert best == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("allowed", [0.1, 1, 10])
def test_the_threshold_is_passed_about_as_often_as_allowed(allowed):
    rng = np.random.default_rng(0)
    peaks = np.sort(1 + rng.exponential(0.2, (300, 200)))[:, ::-1]
    thresholds = np.array([threshold_of(history, history, allowed, 0.2) for history in peaks])
    assert 200 * np.exp((1 - thresholds) / 0.2).mean() == pytest.approx(allowed, rel=0.4)
