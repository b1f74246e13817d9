"""Systems whose correlations never fade still have time averages."""

import numpy as np
import pytest

from ergodrift import SDE, NoInvariantLawError


def forced(frequency, noise=1.0, jitter=0.0):
    drift = ["-x + cos(p)", frequency]
    return SDE(["x", "p"], drift, [[noise, 0], [0, jitter]], periods={"p": (-np.pi, np.pi)})


def chain_covariance(frequency, noise, step, steps):
    """Of x under the chain: an AR(1) process, and a cosine through the same filter."""
    gain = step / abs(np.exp(1j * frequency * step) - (1 - step))
    return noise**2 / (2 - step) * (1 - step) ** steps + gain**2 / 2 * np.cos(frequency * step * steps)


@pytest.mark.parametrize(
    ("frequency", "noise", "jitter", "step"),
    [(1, 1, 0, 0.01), (1, 1, 1e-3, 0.01), (2 * np.pi, 0.1, 0, 1 / 128), (np.pi / 6, 0.3, 0, 0.05)],
    ids=["a clock", "a clock with a trace of noise", "a period of 128 steps", "a period of 12"],
)
def test_a_clock_drives_a_variable(frequency, noise, jitter, step):
    found = (
        forced(frequency, noise, jitter).statistics([100 * step], step=step, duration=2000).sel(variable="x")
    )
    variance, lagged = (chain_covariance(frequency, noise, step, steps) for steps in (0, 100))
    assert abs(found["variance"] - variance) < 4 * found["variance_error"] < 0.02 * variance
    assert (
        abs(found["autocorrelation"] - lagged / variance).item() < 4 * found["autocorrelation_error"].item()
    )


def test_a_step_is_chosen_that_resolves_the_clock():
    found = forced(30, noise=0.02).statistics(duration=50).sel(variable="x")
    expected = 0.02**2 / 2 + 0.5 / (1 + 30**2)
    assert abs(found["variance"] - expected) < 4 * found["variance_error"] < 0.1 * expected


def test_a_limit_cycle_without_noise():
    drift = ["x - y - x*(x^2 + y^2)", "x + y - y*(x^2 + y^2)"]
    found = SDE(["x", "y"], drift, [[0], [0]], start=[0.1, 0]).statistics(method="simulation", duration=200)
    assert (abs(found["variance"] - 0.5) < 4 * found["variance_error"]).all()


def test_chaos_without_noise_has_honest_errors():
    """The symmetry of Lorenz's equations gives x a mean of 0. Paths in lockstep would claim no error."""
    found = SDE.catalogue("lorenz63", sigma=0).statistics(step=0.002, duration=200).sel(variable="x")
    assert abs(found["mean"]) < 4 * found["mean_error"] < 0.5


@pytest.mark.parametrize(
    ("drift", "start"),
    [(["v", "-x", "-y"], [1, 0, 0]), (["1", "-v", "-y"], [0, 0, 0])],
    ids=["an undamped oscillator", "a clock that is no angle"],
)
def test_steady_motion_that_never_forgets_its_start_has_no_law(drift, start, monkeypatch):
    monkeypatch.setattr("ergodrift.statistics.survey._MAX_WORK", 2**10)
    sde = SDE(["x", "v", "y"], drift, [[0], [0], [1]], start=start)
    with pytest.raises(NoInvariantLawError):
        sde.statistics(method="simulation", step=1e-4)
