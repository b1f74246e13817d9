"""The checks pass right models and fail wrong ones, whatever was done to observe the data."""

import re
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
from scipy.linalg import expm, solve_continuous_lyapunov

from ergodrift.report.fit.summary import summarise
from ergodrift.statistics.methods import statistics
from ergodrift.validation.assess import assess
from fit_cases import failures, fitted, ou, series_of, written


def linear(matrix, sigma, count, step, seed=0):
    """Exact samples of dX = matrix·X dt + sigma dW."""
    matrix, sigma = np.array(matrix, float), np.array(sigma, float)
    covariance, advance = solve_continuous_lyapunov(matrix, -sigma @ sigma.T), expm(step * matrix)
    root = np.linalg.cholesky(covariance - advance @ covariance @ advance.T)
    states = np.random.default_rng(seed).standard_normal((count, len(matrix))) @ root.T
    for k in range(1, count):
        states[k] += advance @ states[k - 1]
    return states


def true_ou(**notes):
    return written(["x"], ["-x"], [[1]], 0.02, **notes)


def test_a_right_model_is_rarely_flagged():
    # At a false alarm rate of 2%, more than 3 in 30 has a chance of 0.3%.
    records = [series_of(ou(count, 0.1, seed=seed), 0.1) for seed, count in enumerate([60, 552, 3000] * 10)]
    assert sum(bool(failures(assess(true_ou(), series, (), 0))) for series in records) <= 3


def test_expected_ranges_are_those_of_a_record_of_that_length():
    # The mean of OU(1, 1) over a time T has variance 1/T. A spread from 32 records has an error of 13%.
    for count in 2000, 400_000:
        assessment = assess(true_ou(), series_of(ou(count, 0.1), 0.1), (), 0)
        assert assessment["moments_spread"].values[0, 0] == pytest.approx((0.1 * count) ** -0.5, rel=0.45)


def test_a_drift_error_of_330_percent_fails_although_the_variance_is_right():
    data = ou(20_000, 0.01)
    assessment = assess(written(["x"], ["-4.3*x"], [[4.3**0.5]], 0.01), series_of(data, 0.01), (), 0)
    assert assessment["variance"].item() == pytest.approx(0.5)
    assert {"autocorrelation", "spectrum", "chapman_kolmogorov", "diffusion"} <= failures(assessment)


def test_measurement_noise_fails_a_plain_fit_and_passes_a_model_that_knows_of_it():
    noisy = ou(50_000, 0.01) + 0.13 * np.random.default_rng(1).standard_normal(50_000)
    model, plain = fitted(noisy, 0.01)
    assert plain["drift_matrix"].item() < -3.5
    assert plain["variance"].item() == pytest.approx(plain["average_variance"].item(), rel=0.02)
    assert {"whiteness", "autocorrelation"} <= failures(plain)
    assert summarise(model, plain)["verdict"]["grade"] == "flawed"

    knowing = assess(true_ou(measurement_noise=[0.13]), series_of(noisy, 0.01), (), 0)
    assert not failures(knowing)
    assert knowing["variance"].item() == pytest.approx(0.5)


def test_a_coarse_step_is_simulated_finely():
    series = series_of(ou(20_000, 0.5), 0.5)
    assert not failures(assess(true_ou(), series, (), 0))
    assert "diffusion" in failures(assess(written(["x"], ["-0.787*x"], [[0.632**0.5]], 0.02), series, (), 0))


def test_a_hidden_velocity_is_left_out_of_the_statistics():
    positions = linear([[0, 1], [-1, -0.5]], [[0], [1]], 20_000, 0.1)[:, 0]
    model = written(["x", "v"], ["v", "-x - 0.5*v"], [[0], [1]], 0.005)
    assessment = assess(model, series_of(positions, 0.1), (), 0)
    assert assessment["variable"].values.tolist() == ["x"]
    assert not failures(assessment)
    assert "whiteness" in failures(fitted(positions, 0.1)[1])


def test_a_wrong_sense_of_rotation_fails_the_cross_correlation_but_no_marginal_check():
    series = series_of(linear([[-1, 1], [-1, -1]], np.eye(2), 20_000, 0.02), 0.02)
    right, wrong = (
        written(["x1", "x2"], [f"-x1 + {w}*x2", f"-x2 - {w}*x1"], np.eye(2), 0.005) for w in (1, -1)
    )
    assert not failures(assess(right, series, (), 0))
    assert failures(assess(wrong, series, (), 0)) - {"whiteness"} == {"cross_correlation"}


def test_two_peaks_fail_the_density_of_a_linear_model():
    assert {"density", "drift"} <= failures(fitted(np.tanh(3 * ou(50_000, 0.02)), 0.02)[1])


def test_jumps_are_named():
    rng = np.random.default_rng(1)
    kicks = np.sqrt(2.5 * rng.poisson(1.75 * 0.01, 100_000)) * rng.standard_normal(100_000)
    model, assessment = fitted(ou(100_000, 0.01, 0.5, 0.75, kicks=kicks), 0.01)
    # About 1,750 jumps give the kurtosis to 5%.
    assert assessment["shape_data"].values[0, 1] == pytest.approx(135, rel=0.2)
    assert any("not Gaussian" in finding for finding in summarise(model, assessment)["verdict"]["findings"])


def test_angles_get_circular_averages_wherever_the_cut_lies():
    # Wrapped OU(1, 0.3) is hardly told from the pendulum. Its mean lies on the cut.
    data = (ou(20_000, 0.05, sigma=0.3) + 2 * np.pi) % (2 * np.pi) - np.pi
    model = written(["x"], ["sin(x)"], [[0.3]], 0.01, periods={"x": (-np.pi, np.pi)})
    assessment = assess(model, series_of(data, 0.05), [1.0], 0)
    assert not failures(assessment)
    assert assessment["average_variance"].item() == pytest.approx(0.045, rel=0.15)
    assert assessment["average_autocorrelation"].item() == pytest.approx(np.exp(-1), abs=0.08)


def test_a_random_walk_gets_checks_of_its_steps_and_no_statistics():
    model, assessment = fitted(np.random.default_rng(0).standard_normal(5000).cumsum(), 1)
    assert set(assessment["check"].values) == {"drift", "diffusion", "whiteness", "volatility", "normality"}
    summary = summarise(model, assessment)
    assert (summary["stationary"], summary["statistics"], summary["mass_outside_data"]) == (False, None, None)
    assert "invariant law" in summary["warnings"][0]


def test_mass_outside_the_data_is_the_gaussian_tail():
    data = np.clip(ou(20_000, 0.1), -(0.5**0.5), 0.5**0.5)
    assert assess(true_ou(), series_of(data, 0.1), (), 0).attrs["mass_outside"] == pytest.approx(
        0.317, abs=0.01
    )


@pytest.mark.parametrize("count", [50, 552])
def test_short_records_are_flagged_and_get_wide_ranges(count):
    summary = summarise(*fitted(ou(count, 0.5), 0.5))
    assert summary["verdict"]["grade"] != "good"
    assert any("record is short" in warning for warning in summary["warnings"])


def test_ready_statistics_and_their_intervals_reach_the_summary_and_survive_netcdf(tmp_path):
    model = true_ou()
    ready = statistics(model, [0.35])
    ready = ready.assign(variance_low=ready["variance"] - 0.1, variance_high=ready["variance"] + 0.2)
    assessment = assess(model, series_of(ou(3000, 0.1), 0.1), (), 0, ready)
    assessment.to_netcdf(tmp_path / "assessment.nc")
    summary = summarise(model, xr.load_dataset(tmp_path / "assessment.nc"))
    assert summary == summarise(model, assessment)
    rows = {row["statistic"]: row for row in summary["statistics"]}
    assert [rows["variance"]["low"], rows["variance"]["high"]] == pytest.approx([0.4, 0.7])
    assert rows["autocorrelation"]["lag"] == 0.35


def test_many_tracks_much_shorter_than_the_correlation_time_pass():
    tracks = [ou(8, 0.1, seed=seed) for seed in range(600)]
    assert not failures(assess(true_ou(), series_of(tracks, 0.1), (), 0))


def test_irregular_steps_are_observed_as_they_are():
    rng = np.random.default_rng(0)
    steps = rng.exponential(0.4, 30_000)
    data = np.sqrt(0.5 * -np.expm1(-2 * steps)) * rng.standard_normal(len(steps))
    for k in range(1, len(data)):
        data[k] += np.exp(-steps[k]) * data[k - 1]
    as_even = series_of(data, 0.4)
    assessment = assess(true_ou(), replace(as_even, times=steps.cumsum(), regular=False), [1.0], 0)
    assert not failures(assessment)
    # About 7,000 pairs lie near the lag. By sample number it would be 0.43.
    assert assessment["average_autocorrelation"].item() == pytest.approx(np.exp(-1), abs=0.035)
    assert "autocorrelation" in failures(assess(true_ou(), as_even, [1.0], 0))


def test_a_variance_that_is_twice_too_large_is_named():
    model = written(["x"], ["-x"], [[2**0.5]], 0.02)
    findings = summarise(model, assess(model, series_of(ou(20_000, 0.1), 0.1), (), 0))["verdict"]["findings"]
    sizes = re.search(
        r"The variance is (\S+) in the model's records, and (\S+) in", " ".join(findings)
    ).groups()
    assert list(map(float, sizes)) == pytest.approx([1, 0.5], rel=0.1)


def test_a_right_model_passes_on_tracks_released_far_from_equilibrium():
    tracks = [ou(100, 0.05, seed=seed, kicks=5.0 * (np.arange(100) == 0)) for seed in range(30)]
    assessment = assess(written(["x"], ["-x"], [[1]], 0.01), series_of(tracks, 0.05), [], 0)
    assert assessment["average_variance"].item() > 2 * assessment["variance"].item()
    assert not failures(assessment)


def test_white_noise_is_not_graded_good():
    model, assessment = fitted(np.random.default_rng(0).standard_normal(3000), 1.0, "auto")
    assert summarise(model, assessment)["verdict"]["grade"] == "uncertain"
