import json
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spotmesh
from spotmesh.triage.extensions import count_ranks, sample_ranks
from spotmesh.triage.posets import dominance

# Two indicators that give Patil and Taillie's example: a>c, b>d, c>e, c>f, d>f.
EXAMPLE = {"a": (6, 4), "b": (3, 6), "c": (5, 3), "d": (2, 5), "e": (4, 1), "f": (1, 2)}
PUBLISHED = {
    "a": [9, 14, 16, 16, 16, 16],
    "b": [7, 12, 15, 16, 16, 16],
    "c": [0, 4, 10, 16, 16, 16],
    "d": [0, 2, 6, 12, 16, 16],
    "e": [0, 0, 1, 4, 10, 16],
    "f": [0, 0, 0, 0, 6, 16],
}
tables = st.lists(st.tuples(*[st.integers(0, 3)] * 3), min_size=1, max_size=6)


def named(rows):
    return {f"r{number}": row for number, row in enumerate(rows)}


def outranks(a, b):
    return all(x >= y for x, y in zip(a, b, strict=True)) and tuple(a) != tuple(b)


def every_extension(rows, urgency=None):
    """The weight of each (item, rank), by trying every permutation."""
    tally = np.zeros((len(rows), len(rows)))
    for order in permutations(range(len(rows))):
        if not any(
            outranks(rows[later], rows[item]) for at, item in enumerate(order) for later in order[at:]
        ):
            chances = (
                [1] if urgency is None else urgency[list(order)] / urgency[list(order)][::-1].cumsum()[::-1]
            )
            tally[order, range(len(rows))] += np.prod(chances)
    return tally


def test_the_published_table():
    ranking = spotmesh.rank(EXAMPLE)
    assert (ranking.extensions, ranking.exact, ranking.cumulative) == (16, True, PUBLISHED)
    assert ranking.order == list("abcdef")
    assert ranking.hasse == [("a", "c"), ("b", "d"), ("c", "e"), ("c", "f"), ("d", "f")]


@given(tables)
def test_counts_equal_those_of_every_permutation(rows):
    ranking, tally = spotmesh.rank(named(rows)), every_extension(rows)
    assert ranking.extensions == tally[0].sum()
    assert list(ranking.cumulative.values()) == tally.cumsum(axis=1).tolist()


@given(tables)
def test_the_order_is_that_of_iterating_on_every_permutation(rows):
    curves = rows
    for _ in range(8):
        curves = every_extension(curves).cumsum(axis=1).tolist()
    expected = [1 + sum(outranks(other, curve) for other in curves) for curve in curves]
    ranks = spotmesh.rank(named(rows)).ranks
    assert [ranks[name] for name in named(rows)] == expected


@given(tables, st.integers(0, 99))
def test_weighted_counts_equal_those_of_every_permutation(rows, seed):
    urgency = np.random.default_rng(seed).uniform(1, 9, len(rows))
    tally = every_extension(rows, urgency)
    shares = count_ranks(dominance(np.array(rows, float)), urgency, 1000)[1].astype(float)
    assert shares / shares[0].sum() == pytest.approx(tally / tally[0].sum())


@pytest.mark.parametrize(
    ("size", "noise", "spread"), [(14, 3.0, 1), (14, 3.0, 20), (60, 0.1, 1), (60, 0.1, 20)]
)
def test_sampling_agrees_with_counting(size, noise, spread):
    rng = np.random.default_rng(size)
    above = dominance(rng.normal(size=(size, 1)) + noise * rng.normal(size=(size, 3)))
    urgency = rng.uniform(1, spread, size)
    exact = count_ranks(above, urgency, 10**6)[1].astype(float)
    error = (sample_ranks(above, urgency, rng) - exact / exact[0].sum()).cumsum(axis=1)
    assert np.abs(error).max() < 0.04


def test_a_large_table_is_sampled_and_keeps_what_the_indicators_agree_on():
    rows = np.random.default_rng(1).integers(0, 12, (200, 4))
    rows[7] = rows[150]
    ranking = spotmesh.rank(named(rows))
    ranks = np.array([ranking.ranks[name] for name in ranking.names])
    assert not ranking.exact
    assert (ranks[:, None] < ranks)[ranking.above].all()
    assert ranks[7] == ranks[150]
    assert np.corrcoef(ranks, ranking.shares @ np.arange(200))[0, 1] > 0.99
    assert ranking.cumulative["r0"][-1] == ranking.extensions
    assert spotmesh.rank(dict(reversed(named(rows).items()))).ranks == ranking.ranks


def test_mirror_images_stay_tied_when_sampled():
    rows = np.random.default_rng(2).random((40, 2))
    ranking = spotmesh.rank(named([*rows, *rows[:, ::-1]]))
    assert not ranking.exact
    assert all(ranking.ranks[f"r{number}"] == ranking.ranks[f"r{number + 40}"] for number in range(40))


def test_weights_settle_ties_but_never_overturn_agreement():
    table = pd.DataFrame({"name": list("abcd"), "cases": [9, 1, 10, 0], "people": [1, 9, 10, 0]})
    assert spotmesh.rank(table).ranks == {"c": 1, "a": 2, "b": 2, "d": 4}
    assert spotmesh.rank(table, weights={"cases": 3, "people": 3}).ranks == {"c": 1, "a": 2, "b": 2, "d": 4}
    assert spotmesh.rank(table, weights={"cases": 2}).order == list("cabd")
    assert spotmesh.rank(table, weights={"people": 1000}).order == list("cbad")
    assert spotmesh.rank(table, lower_is_worse=["people"]).order[0] == "a"


def test_a_column_of_remarks_is_left_out_with_a_note():
    ranking = spotmesh.rank(pd.DataFrame({"name": ["a", "b"], "remarks": ["seen", None], "cases": [1, 2]}))
    assert ranking.order == ["b", "a"]
    assert "'remarks'" in ranking.notes[0]


def test_the_command(cli, tmp_path):
    table, page = tmp_path / "hotspots.csv", tmp_path / "rank.html"
    table.write_text("name,cases,risk\n" + "".join(f"{name},{x},{y}\n" for name, (x, y) in EXAMPLE.items()))
    answer = json.loads(cli("rank", table, "--json", "--report", page).stdout)
    assert (answer["order"], answer["extensions"], answer["cumulative"]) == (list("abcdef"), 16, PUBLISHED)
    assert "Hasse diagram" in page.read_text()
    assert "16 orders" in cli("rank", table).stdout


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("name,x\na,1\na,2\n", {}, "line 3: 'a' names two rows"),
        ("name,x,y\na,1,2\nb,,3\n", {}, "line 3"),
        ("name\na\nb\n", {}, "indicator"),
        ("name,cases\na,1\n", {"weights": {"case": 2}}, "did you mean 'cases'"),
        ("name,x,y\na,1,2\n", {"weights": {"x": 0}}, "above zero"),
        ("name,x,y\na,1,2\n", {"weights": {"x": float("nan")}}, "above zero"),
        ("name,x\n" + "".join(f"r{row},1\n" for row in range(2001)), {}, "2,000 items"),
    ],
    ids=range(7),
)
def test_bad_input_is_refused(tmp_path, text, options, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(spotmesh.InputError, match=message):
        spotmesh.rank(tmp_path / "t.csv", **options)
