from collections import Counter
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coevolve.core.candidate import Candidate
from coevolve.core.fitness import Descriptor, Fitness, Objective, Scored
from coevolve.core.settings import SelectionStrategy
from coevolve.search.archives import Elitist, MapElites, Nsga2, Specialists, front
from coevolve.search.pareto import crowding, ranks, spread
from coevolve.search.selection import Selection

OBJECTIVES = (Objective("quality"), Objective("size", "min"))
ARCHIVES = [
    Elitist(1),
    Elitist(3),
    MapElites((Descriptor("size", (2, 4)),)),
    Nsga2(1, OBJECTIVES),
    Nsga2(4, OBJECTIVES),
    Specialists(3, 1, (Descriptor("size", (2, 4)),)),
]


def standings(*pairs, panel="p"):
    return [
        Scored(
            Candidate.of_values("config", {"n": n}),
            Fitness(panel, None, status="error") if q is None else Fitness(panel, q, {"quality": q, "size": size}),
            (size,),
        )
        for n, (q, size) in enumerate(pairs)
    ]


def names(found):
    return [standing.candidate.values["n"] for standing in found]


@pytest.mark.parametrize("archive", ARCHIVES, ids=repr)
@given(st.lists(st.tuples(st.none() | st.integers(-3, 3), st.integers(0, 6)), max_size=12))
def test_every_archive_keeps_the_earliest_best_first_and_is_stable(archive, pairs):
    entrants = standings(*pairs)
    kept = archive.survivors(entrants + entrants[:2])
    assert len(set(names(kept))) == len(kept) and all(standing in entrants for standing in kept)
    assert [s.fitness.key for s in kept] == sorted((s.fitness.key for s in kept), reverse=True)
    assert kept[:1] == ([max(entrants, key=lambda s: s.fitness.key)] if entrants else [])
    assert archive.survivors(kept) == kept


@pytest.mark.parametrize("archive", ARCHIVES, ids=repr)
def test_no_archive_ranks_across_panels(archive):
    with pytest.raises(ValueError, match="different panels"):
        archive.survivors(standings((1, 1)) + standings((1, 1), (2, 2), panel="other"))


def test_a_failure_ranks_below_a_negative_score():
    assert names(Elitist(2).survivors(standings((None, 0), (-1e9, 0)))) == [1, 0]


def test_map_elites_keeps_a_weak_candidate_that_has_a_cell_to_itself():
    assert names(ARCHIVES[2].survivors(standings((9, 0), (8, 1), (1, 2), (None, 5)))) == [0, 2]


def test_nsga2_keeps_the_ends_of_the_front_and_drops_the_crowded_and_the_dominated():
    entrants = standings((10, 100), (9.9, 99), (9.8, 200), (5, 50), (0, 1))
    assert names(Nsga2(3, OBJECTIVES).survivors(entrants)) == [0, 3, 4]
    assert names(front(entrants, OBJECTIVES)) == [0, 1, 3, 4]


@given(st.integers(1, 3).flatmap(lambda n: st.lists(st.tuples(*[st.integers(0, 3)] * n), max_size=10)))
def test_a_rank_is_one_more_than_the_highest_rank_that_dominates_it(points):
    found = ranks(points)
    for p, rank in zip(points, found, strict=True):
        above = [r for q, r in zip(points, found, strict=True) if q != p and all(map(int.__ge__, q, p))]
        assert rank == max(above, default=-1) + 1


def test_crowding_distance_sums_the_scaled_gaps_between_neighbours():
    assert crowding([(0, 10), (1, 6), (4, 0), (1, 6)]) == [float("inf"), 2.0, float("inf"), 0.0]


def test_spread_takes_the_far_end_and_then_the_middle():
    points = [(1, 1000), (0.99, 990), (0.5, 500), (0, 0)]
    assert spread(points, [points[0]], 2) == [3, 2]
    assert 0 not in spread(points, [points[0]], 9)


@pytest.mark.parametrize(
    ("strategy", "shares"),
    [
        ("tournament", [19 / 27, 7 / 27, 1 / 27]),
        ("roulette", [12 / 21, 6 / 21, 3 / 21]),
        ("rank", [3 / 6, 2 / 6, 1 / 6]),
        ("elitism", [0.5, 0.5, 0]),
        ("nsga2", [5 / 9, 1 / 9, 3 / 9]),
    ],
)
def test_each_selection_draws_in_its_own_proportions_and_never_a_failure(strategy, shares):
    population = standings((-1, 5), (-7, 6), (-10, 1), (None, 0))
    selection, rng = Selection(SelectionStrategy(strategy), objectives=OBJECTIVES).among(population), Random(0)
    drawn = Counter(names(selection.draw(rng) for _ in range(4000)))
    assert [drawn[n] / 4000 for n in range(3)] == pytest.approx(shares, abs=0.03)
    assert drawn[3] == 0


def test_a_weak_candidate_survives_as_the_only_one_that_solves_a_case():
    rows = [(1, 1, 1, 0), (1, 1, 0.9, 0), (1, 0.9, 0.9, 0), (0.9, 0.9, 0.9, 0), (0.9, 0.9, 0.8, 0), (0, 0, 0, 1)]
    entrants = [
        Scored(Candidate.of_values("config", {"n": n}), Fitness("p", sum(row), case_scores=row))
        for n, row in enumerate(rows)
    ]
    assert names(Specialists(4, 1).survivors(entrants)) == [0, 1, 2, 5]
