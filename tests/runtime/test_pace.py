"""Sharing a time limit, on a clock that the tests move."""

from random import Random
from types import SimpleNamespace

import pytest
from quick import quick, target_for

from symbed.runtime import pace, run
from symbed.runtime.annealing import cooling


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    for module in (pace, run):
        monkeypatch.setattr(module, "time", clock)
    return clock


@pytest.fixture
def moves(monkeypatch, clock):
    """Each move takes a second, and the run is stopped after `most` of them."""
    moves, count = SimpleNamespace(made=0, most=None), pace.Stage.count_move

    def counted(stage):
        count(stage)
        clock.now += 1
        moves.made += 1
        if moves.made == moves.most:
            stage._pace.run.stop.fill(1)

    monkeypatch.setattr(pace.Stage, "count_move", counted)
    return moves


def fitted(name, wine, **parameters):
    return quick(name, style="free", n_jobs=1, **parameters).fit(wine, target_for(name, wine))


def test_unused_time_goes_to_later_chains_and_a_short_turn_still_cools(moves):
    with run.Run(1, 600) as own:
        stage, rng = pace.Pace(own).stage(0.5, 3), SimpleNamespace(random=lambda: 0.5)
        assert len(list(cooling(20, 1.0, Random(0), stage.turn()))) == 20 and not own.hurried
        slacks = [slack() for slack in cooling(10**6, 1.0, rng, stage.turn())]
        assert len(slacks) == 140 and slacks[-1] < slacks[0] / 50 and own.hurried


@pytest.mark.parametrize("name", ["FormulaClassifier"])
def test_a_generous_limit_changes_nothing(name, wine, moves):
    free, limited = fitted(name, wine), fitted(name, wine, max_time=2 * moves.made + 200)
    assert (free.export("text"), free.history_) == (limited.export("text"), limited.history_)
    assert 2 * free.n_iter_ == moves.made


@pytest.mark.parametrize("name", ["FormulaClassifier"])
def test_every_stage_gets_some_of_a_short_limit(name, wine, moves):
    model = fitted(name, wine, max_time=150, max_iter=10**6)
    steps = [own["step"] for own in model.history_]
    assert len(steps) >= 5 and steps == sorted(set(steps)) and len(model.front_) > 1
    assert 110 < model.n_iter_ == moves.made <= 150


def test_a_stop_keeps_the_committee(wine, moves):
    moves.most = 100
    X, y = wine.drop(columns="alcohol"), wine["alcohol"]
    model = quick("FormulaRegressor", style="free", n_jobs=1).fit(X, y)
    _, look, committee, student, _ = model.history_
    assert look["step"] < committee["step"] == student["step"] == model.n_iter_ == 100
    assert model.score(X, y) > 0.5 and len(model.front_) > 2
