"""The choice among a closed form, a grid and a long run, which every question shares."""

import numpy as np
import pytest

from ergodrift import SDE, ComputationError, InputError, NoInvariantLawError
from ergodrift.statistics.methods import by_method

LINE = SDE(["x"], ["-x**3"], [[1]])
SPACE = SDE(["x", "y", "z"], ["-x**3", "-y", "-z"], np.eye(3).tolist())
ANGLE = SDE(["x"], ["-sin(x)"], [[1]], periods={"x": (-np.pi, np.pi)})
QUESTIONS = {
    "statistics": lambda sde, method: sde.statistics(method=method),
    "response": lambda sde, method: sde.response([1] * len(sde.variables), method=method),
    "metastability": lambda sde, method: sde.metastability(method),
    "passage": lambda sde, method: sde.passage_time([0] * len(sde.variables), "x > 1", method),
    "no passage": lambda sde, method: sde.passage_time([2] * len(sde.variables), "x > 1", method),
}


def chosen(sde, method, run=None, linear=False, failure=None, **options):
    def exact(name):
        if failure:
            raise failure
        return name

    return by_method(
        sde.dynamics,
        method,
        run or {},
        closed_form=(lambda: exact("closed form")) if linear else None,
        grid=lambda: exact("grid"),
        long_run=lambda: "long run",
        **options,
    )


@pytest.mark.parametrize(
    ("sde", "method", "options", "expected"),
    [
        (LINE, "auto", {}, "grid"),
        (LINE, "auto", {"linear": True}, "closed form"),
        (LINE, "auto", {"run": {"seed": 0}}, "long run"),
        (LINE, "grid", {"run": {"seed": 0}}, "grid"),
        (LINE, "simulation", {"linear": True}, "long run"),
        (SPACE, "auto", {}, "long run"),
        (SPACE, "grid", {"linear": True}, "closed form"),
        (ANGLE, "auto", {}, "long run"),
    ],
)
def test_the_choice(sde, method, options, expected):
    assert chosen(sde, method, **options) == expected


@pytest.mark.parametrize("failure", [ComputationError, np.linalg.LinAlgError])
def test_only_auto_falls_back(failure):
    assert chosen(LINE, "auto", failure=failure) == "long run"
    with pytest.raises(failure):
        chosen(LINE, "grid", failure=failure)


def test_bad_input_is_not_simulated():
    with pytest.raises(InputError):
        chosen(LINE, "auto", failure=InputError)


def test_a_model_with_no_law_is_simulated_only_for_a_question_that_needs_none():
    assert chosen(LINE, "auto", failure=NoInvariantLawError, needs_law=False) == "long run"
    with pytest.raises(NoInvariantLawError):
        chosen(LINE, "auto", failure=NoInvariantLawError)


@pytest.mark.parametrize("question", QUESTIONS)
def test_every_question_refuses_the_same_methods(question):
    with pytest.raises(InputError, match="Did you mean 'grid'"):
        QUESTIONS[question](LINE, "grids")
    for sde in SPACE, ANGLE:
        with pytest.raises(InputError, match="up to 2 variables"):
            QUESTIONS[question](sde, "grid")
