"""Intervals stay tight on what a record determines, and wide on what it leaves open."""

import numpy as np
import pytest
from scipy import stats
from scoreboard.named import KINDS

import ergodrift
from auto_cases import linear, ou
from examples import unchecked_fit


def ends(result, name):
    return np.ravel([result[f"{name}_{end}"].values.ravel()[0] for end in ("low", "high")])


@pytest.mark.filterwarnings("ignore::ergodrift.FitWarning")
@pytest.mark.parametrize("seed", range(3))
def test_independent_samples_give_the_law_and_leave_the_rate_open(seed):
    result = unchecked_fit(x := ou(1, 2**0.5, 10, 5000, seed), 10).statistics(lags=[0.5])
    exact = x.var() * 5000 / stats.chi2(5000).ppf([0.975, 0.025])
    assert ends(result, "variance") == pytest.approx(exact, abs=0.01)
    assert np.ptp(ends(result, "mean")) == pytest.approx(3.92 / 5000**0.5, rel=0.25)
    low, high = ends(result, "autocorrelation")
    assert low < np.exp(-0.5) < high


@pytest.mark.parametrize("seed", range(2))
def test_independent_samples_of_a_skewed_law_give_that_law(seed):
    model = ergodrift.fit(np.random.default_rng(seed).gamma(2, size=5000), 1.0)
    result = model.statistics()
    assert model.verdict.grade == "uncertain"
    # The standard errors of such a sample's variance and skewness.
    assert result["variance"].item() == pytest.approx(2, abs=3.5 * 0.063)
    assert result["skewness"].item() == pytest.approx(2**0.5, abs=3.5 * 0.09)


def test_a_passage_of_a_short_noisy_record_has_a_useful_upper_end():
    kind = KINDS["ou-slow-error"]
    results = [unchecked_fit(kind.record(seed)).passage_time(*kind.passage) for seed in range(10)]
    assert max(float(own.time_high / own.time) for own in results) < 3


def test_a_linear_model_s_skewness_is_no_surer_than_the_record_s():
    matrix, records = -np.eye(3), range(200)
    scatter = np.std([stats.skew(linear(matrix, np.eye(3), 0.2, 2000, seed)[:, 0]) for seed in records])
    result = unchecked_fit(linear(matrix, np.eye(3), 0.2, 2000), 0.2).statistics()
    # The scatter is uncertain by 5%, and the fitted correlation time by 7%.
    assert ends(result, "skewness") == pytest.approx([-1.96 * scatter, 1.96 * scatter], rel=0.22)


def test_a_faded_correlation_is_no_surer_than_the_record_s():
    scatter = np.std(
        [np.corrcoef(x[50:], x[:-50])[0, 1] for x in (ou(1, 1, 0.2, 2000, k) for k in range(400))]
    )
    result = unchecked_fit(ou(1, 1, 0.2, 2000), 0.2).statistics(lags=[10])
    # The scatter is uncertain by 3.5%, and the root of the fitted correlation time by as much.
    assert ends(result, "autocorrelation")[1] == pytest.approx(1.3 * scatter, rel=0.17)


@pytest.mark.parametrize("hidden", [0, 1])
def test_intervals_span_a_rival_also_after_saving(hidden, tmp_path):
    own = unchecked_fit(ou(1, 1, 0.1, 20_000), 0.1).dynamics
    slower = ergodrift.SDE(["x"], ["-0.5*x"], [[1]])
    rival = ergodrift.SDE(["x", "y"], ["-0.5*x", "-y"], np.eye(2)) if hidden else slower
    ergodrift.SDE.from_dynamics(own.with_fit(rivals=(rival.dynamics,))).save(tmp_path / "model.nc")
    model, alone = ergodrift.load(tmp_path / "model.nc"), ergodrift.SDE.from_dynamics(own)
    for name, truth in ("variance", 1), ("autocorrelation", np.exp(-0.5)):
        (low, high), before = ends(model.statistics(lags=[1]), name), ends(alone.statistics(lags=[1]), name)
        assert before[1] < truth < high
        assert low == pytest.approx(before[0])
    theirs = slower.passage_time(0, "x > 1.5").time
    assert (
        ends(model.passage_time(0, "x > 1.5"), "time")[0]
        < theirs
        < ends(alone.passage_time(0, "x > 1.5"), "time")[0]
    )
