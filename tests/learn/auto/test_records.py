"""Clipped, wrapped, cycling and wandering records are taken for what they are."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scoreboard import systems
from scoreboard.kind import Kind
from scoreboard.named import KINDS
from scoreboard.observer import Observer

import ergodrift
from auto_cases import ou
from ergodrift import InputError
from ergodrift.inference.given import score_of
from ergodrift.models.fit import Fit
from ergodrift.models.observation import Observation
from ergodrift.series.record import Record
from examples import unchecked_fit


def least(seeds, rate=0.95):
    """Fewer successes come about three times in a thousand."""
    return stats.binom.ppf(0.003, seeds, rate)


def covers(model, truth):
    result = model.statistics()
    return bool(result.variance_low[0] <= truth <= result.variance_high[0])


def tracks(x):
    count, length = x.shape
    rows = {"track": np.arange(count).repeat(length), "t": np.tile(np.arange(length), count)}
    return pd.DataFrame(rows | {"x": x.ravel()})


@pytest.mark.parametrize("ends", [(-np.inf, 0.8), (-0.6, np.inf), (-1, 1)])
def test_clipped_samples_give_the_variance_of_the_signal(ends):
    """The clipped values' own variance is at least six standard errors lower."""
    models = [unchecked_fit(np.clip(ou(1, 1, 0.2, 10_000, seed), *ends), 0.2) for seed in range(6)]
    assert sum(covers(model, 0.5) for model in models) >= least(6)


def test_a_clipped_model_is_saved_and_makes_clipped_records(tmp_path):
    unchecked_fit(np.minimum(ou(1, 1, 0.2, 4000), 1), 0.2).save(tmp_path / "model.nc")
    model = ergodrift.load(tmp_path / "model.nc")
    assert model.surrogates(length=4000).max() == pytest.approx(1, abs=0.01)
    assert "cut off above" in " ".join(model.notes["corrections"])


def test_the_likelihood_of_independent_clipped_samples_is_tobin_s():
    x, seen = np.minimum(ou(1, 2**0.5, 30, 500), 0.5), Observation(np.zeros(1), saturation=((0, 0.5, 1),))
    model = ergodrift.SDE(["x"], ["-x"], [[2**0.5]]).dynamics
    model = replace(model, fit=Fit({}, 500, observation=seen, complexity=0))
    expected = np.where(x < 0.5, stats.norm.logpdf(x), stats.norm.logsf(0.5))[1:].sum()
    assert score_of(model, Record.even(["x"], x[:, None], 30.0)).log_likelihood == pytest.approx(expected)


def test_clipping_that_cannot_be_corrected_is_refused_with_advice_that_works():
    seasonal = np.minimum(ou(1, 1, 0.2, 4000) + np.sin(np.arange(4000) / 5), 1.5)
    many = np.minimum(np.column_stack([ou(1, 1, 0.2, 2000, seed) for seed in range(5)]), 1)
    for x in seasonal, many:
        with pytest.raises(InputError, match="glitches=none"):
            unchecked_fit(x, 0.2)
        assert "clipped" not in unchecked_fit(x, 0.2, glitches="none").notes


@pytest.mark.parametrize("resolution", [0.05, 0.3])
def test_rounded_samples_are_not_clipped(resolution):
    records = (resolution * np.rint(ou(1, 1, 0.1, 3000, seed) / resolution) for seed in range(5))
    assert not any("clipped" in unchecked_fit(x, 0.1).notes for x in records)


def test_coarse_rounding_fails_no_right_model():
    records = (np.rint(2 * ou(1, 1, 0.05, 20_000, seed)) / 2 for seed in range(3))
    assert not any(ergodrift.fit(x, 0.05).verdict.failed for x in records)


@pytest.mark.parametrize("period", [7.5, 256])
def test_a_periodic_box_or_a_counter_is_unwrapped(period):
    walk = period / 25 * np.random.default_rng(0).standard_normal(20_000).cumsum()
    model = unchecked_fit((np.rint(walk) if period == 256 else walk) % period, 1.0)
    assert np.ptp(model.dynamics.periods["x"]) == pytest.approx(period, rel=2e-3)
    assert model.diffusion([period / 2]).item() == pytest.approx((period / 25) ** 2, rel=3.5 * 0.01)


def test_switches_between_two_levels_are_no_wraps():
    rng = np.random.default_rng(0)
    for noise in 0.02, 0.05, 0.1:
        x = (rng.random(3000) < 0.02).cumsum() % 2 + noise * rng.standard_normal(3000)
        assert not unchecked_fit(x, 1.0, memory="none", sampling="fine").dynamics.periods


def seasons(kind, seeds):
    options = {"sampling": "fine", "memory": "none", "stride": 1, "family": "affine", "diffusion": "constant"}
    return sum("season" in unchecked_fit(kind.record(seed), **options).notes for seed in range(seeds))


def test_a_cycle_with_a_twentieth_of_the_variance_is_found():
    assert seasons(KINDS["well-cycle"], 12) >= least(12, 0.9)


@pytest.mark.parametrize("noise", [0.03, 0.1])
def test_one_variable_of_a_limit_cycle_is_no_season(noise):
    assert seasons(Kind(systems.hopf(s=noise, hidden=1), Observer(0.1, 10_000)), 12) <= 12 - least(12, 0.98)


def test_many_short_noisy_tracks_are_stationary_only_if_they_return():
    for seed in range(2):
        errors, kicks = np.random.default_rng(seed).standard_normal((2, 2000, 10))
        returning = ou(0.1, 1, 1, 100_000, seed).reshape(2000, -1)[:, :10]
        assert not unchecked_fit(tracks(kicks.cumsum(axis=1) + 0.7 * errors)).notes["stationary"]
        assert unchecked_fit(tracks(returning + 0.7 * errors)).notes["stationary"]


def test_an_oscillation_about_a_slowly_moving_mean_is_stationary():
    """As the yearly sunspots are."""
    kind = Kind(systems.oscillator(0.1), Observer(0.57, 309))
    records = (kind.record(seed).x + ou(0.03, 0.08, 1, 309, seed) for seed in range(12))
    verdicts = [unchecked_fit(x.values, 1.0, learner="linear").notes["stationary"] for x in records]
    assert sum(verdicts) >= least(12, 0.9)


def test_the_steep_side_of_a_noisy_well_is_no_wall():
    kind = Kind(systems.double_well(), Observer(0.25, 3000, error=0.3))
    assert not any(unchecked_fit(kind.record(seed)).dynamics.bounds for seed in range(6))


def test_a_wall_is_found_beneath_measurement_errors():
    found = 0
    for seed in range(6):
        model = unchecked_fit(KINDS["wall-error"].record(seed))
        place = model.dynamics.bounds.get("x", [np.inf])[0]
        # The drift's standard error is about 0.05.
        found += abs(place) < 0.05 and model.drift([0.1, 0.5]).ravel() == pytest.approx([-1, -1], abs=0.2)
    assert found >= least(6)
