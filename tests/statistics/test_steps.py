"""The one rule and the one loop that choose every Euler–Maruyama step."""

from math import gamma, inf, pi

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ergodrift import SDE, DivergenceError
from ergodrift.statistics.rates import Rates
from ergodrift.statistics.steps import piloted, resolving_step
from ergodrift.statistics.survey import step_and_survey


def pilot(tried, needed, stable=inf):
    """A run that returns its own step, needs `needed(step)`, and diverges above `stable`."""

    def run(step):
        tried.append(step)
        if step > stable:
            raise DivergenceError
        return step, needed(step)

    return run


def test_a_weakly_damped_oscillation_needs_a_step_below_its_damping():
    local = Rates(stiffness=2, driving=0, spreading=0, frequency=2, damping=0.01)
    assert resolving_step(local, 0.1, time=inf) == pytest.approx(0.1 * 0.01 / 4)
    assert resolving_step(local, 0.1, time=5) == pytest.approx(0.1 / (4 * 5))
    assert resolving_step(local, 0.1, time=inf, cap=10) == pytest.approx(0.1 / (10 * 2))


def test_a_model_without_a_rate_takes_any_step():
    assert resolving_step(Rates(0, 0, 0, 0, 0), 0.1, time=1) == inf
    found = piloted(pilot(tried := [], lambda step: inf), 0.3, too_long=1.5, too_short=5)
    assert found.settled
    assert tried == [0.3]


@settings(derandomize=True, deadline=None)
@given(st.floats(-9, 9), st.floats(-5, 5))
def test_any_first_guess_ends_near_the_needed_step(exponent, miss):
    needed = 10.0**exponent
    found = piloted(pilot(tried := [], lambda step: needed), needed * 10**miss, too_long=1.5, too_short=5)
    assert found.settled
    assert needed <= 5 * found.step and found.step <= 1.5 * needed
    assert found.result == found.step == tried[-1]
    assert len(tried) <= 2


def test_a_step_that_diverged_is_not_tried_again():
    found = piloted(pilot(tried := [], lambda step: 1.0, stable=0.05), 1.0, too_long=1.5, too_short=5)
    assert tried == pytest.approx([1, 0.1, 0.01])
    assert found.settled


def test_a_short_pilot_that_misses_the_stiff_states_does_not_undo_a_long_one():
    run = pilot(tried := [], lambda step: 0.01 if step > 0.3 else 1.0)
    assert piloted(run, 1.0, too_long=5, too_short=2.5).settled
    assert tried == pytest.approx([1, 0.01, 0.2])


def test_the_attempts_are_bounded():
    with pytest.raises(DivergenceError):
        piloted(pilot(tried := [], lambda step: 1.0, stable=0), 1.0, too_long=2, divergences=3)
    assert len(tried) == 4
    found = piloted(pilot(tried := [], lambda step: step / 10), 1.0, too_long=2, attempts=3)
    assert (found.settled, found.step, len(tried)) == (False, tried[-1], 3)


def test_a_cycle_gets_a_step_that_resolves_its_slow_loss_of_phase():
    """The radius relaxes at the rate 2. A step chosen by that rate makes the variance 9% too high."""
    drift = ["x - 3*y - x*(x*x + y*y)", "y + 3*x - y*(x*x + y*y)"]
    _, found = step_and_survey(SDE(["x", "y"], drift, [[0.2, 0], [0, 0.2]]).dynamics, None)
    assert found.states.var(axis=0) == pytest.approx(0.5, rel=0.02)


@pytest.mark.parametrize(
    ("sde", "variance"),
    [
        (SDE(["x"], ["-x**5"], [[1]]), 3 ** (1 / 3) * gamma(1 / 2) / gamma(1 / 6)),
        (SDE(["x"], ["-tanh(x)"], [[1]], start=[10]), pi**2 / 12),
        (SDE(["x", "v"], ["v", "-x - 0.1*v"], [[0], [1]]), 5),
    ],
    ids=["flat at the start", "bounded", "undamped at the step 0.1"],
)
def test_a_start_whose_slope_suggests_far_too_long_a_step(sde, variance):
    found = sde.statistics(method="simulation", paths=64, duration=10_000, threads=1)
    assert abs(found.variance[0] - variance) < 4 * found.variance_error[0] < 0.1 * variance
