"""Beyond the data a model keeps the form that was found, and stays stable."""

import numpy as np
import pytest
from scipy import stats
from scoreboard import systems
from scoreboard.kind import Kind
from scoreboard.named import KINDS
from scoreboard.observer import Observer

import ergodrift
from examples import unchecked_fit

SEEDS = 8
# At a rate of 95%, fewer come about three times in a thousand.
LEAST = stats.binom.ppf(0.003, SEEDS, 0.95)


def fits(kind):
    return [unchecked_fit(kind.record(seed)) for seed in range(SEEDS)]


def covers(result, name, truth):
    return bool(result[f"{name}_low"].values[0] <= truth <= result[f"{name}_high"].values[0])


def test_noise_that_grows_like_a_square_keeps_growing():
    """Its coefficient has a standard error of 4%."""
    far, right = np.array([[-1e3], [-30.0], [30.0], [1e3]]), 0
    for model in fits(KINDS["heavy-fine"]):
        right += model.diffusion(far).ravel() == pytest.approx(1 + 0.4 * far.ravel() ** 2, rel=0.14)
        assert model.notes["audit"]["lyapunov_rate"]["value"] > 0
    assert right >= LEAST


def test_noise_that_would_outgrow_its_drift_is_held():
    """With σ² = 1 + 3x², the drift −x leaves the variance infinite."""
    for seed in range(3):
        model = unchecked_fit(Kind(systems.heavy_tailed(3.0), Observer(0.01, 20_000)).record(seed))
        far = np.array([[-1e6], [1e6]])
        assert (2 * far * model.drift(far) + model.diffusion(far)[:, 0] < 0).all()


def test_logistic_growth_vanishes_at_zero_and_has_its_variance():
    tiny, covered, exact = np.array([[1e-3], [1e-6]]), 0, 0
    for model in fits(KINDS["logistic-fine"]):
        covered += covers(model.statistics(), "variance", 0.25)
        # The standard errors are 1% and, with the other forms, up to 10%.
        noise, growth = model.diffusion(tiny).ravel() / tiny.ravel() ** 2, (model.drift(tiny) / tiny).ravel()
        exact += noise == pytest.approx([1, 1], rel=0.04) and growth == pytest.approx([1, 1], rel=0.35)
    assert min(covered, exact) >= LEAST


def test_gompertz_growth_has_the_kurtosis_of_a_lognormal_law():
    kurtosis = stats.lognorm(0.6 / 2**0.5).stats("k")
    assert (
        sum(covers(own.statistics(), "kurtosis", kurtosis) for own in fits(KINDS["gompertz-fine"])) >= LEAST
    )


def test_a_population_stays_positive_beneath_errors_that_make_samples_negative():
    kind = Kind(systems.logistic(0.7), Observer(0.1, 6000, error=0.15))
    models = fits(kind)
    assert all((kind.record(seed).x < 0).any() for seed in range(SEEDS))
    assert sum(model.dynamics.bounds == {"x": (0, None)} for model in models) >= LEAST
    # The law is a gamma law, with the rate 2/σ² and the shape 2/σ² − 1.
    variance = (2 / 0.49 - 1) / (2 / 0.49) ** 2
    assert sum(covers(model.statistics(), "variance", variance) for model in models) >= LEAST


@pytest.mark.parametrize("name", ["well-fine", "heavy-fine", "logistic-fine"])
def test_the_printed_equation_is_the_model_far_beyond_the_data(name, tmp_path):
    record = KINDS[name].record(1)
    unchecked_fit(record).save(tmp_path / "model.nc")
    model, far = ergodrift.load(tmp_path / "model.nc"), 2 * np.array([[record.x.min() / 2], [record.x.max()]])
    printed = ergodrift.SDE(model.equations)
    assert model.drift(far) == pytest.approx(printed.drift(far), rel=0.02)
    assert model.diffusion(far) == pytest.approx(printed.diffusion(far), rel=0.02)


def test_an_affine_drift_holds_where_released_tracks_have_not_yet_arrived():
    paths = ergodrift.SDE(["x"], ["-0.3*x"], [[1]]).simulate(4, 0.002, paths=500, every=50, start=[10])
    model, far = unchecked_fit(list(paths.values), 0.1), np.array([[-20.0], [-2.0]])
    assert model.drift(far) == pytest.approx(ergodrift.SDE(model.equations).drift(far), rel=0.02)


def test_a_weak_square_among_many_variables_opens_no_way_out():
    rng, x = np.random.default_rng(0), np.zeros((20_000, 6))
    for row in range(1, len(x)):
        x[row] = 0.95 * x[row - 1] + 0.2 * rng.standard_normal(6)
        x[row, 0] += 0.016 * min(x[row - 1, 0] ** 2, 6)
    model = unchecked_fit(x, 1.0)
    start = np.append(3 * x[:, 0].max(), np.zeros(5))
    assert model.notes["family"] == "polynomial"
    assert model.drift(start)[0, 0] < 0
