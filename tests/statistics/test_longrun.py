import numpy as np
import pytest
from scipy import linalg, special

from ergodrift import SDE, ComputationError, NoInvariantLawError
from ergodrift.models.dynamics import from_expressions
from ergodrift.statistics import longrun
from ergodrift.statistics.coupling import aligned, differences, pinned_means
from ergodrift.statistics.design import Design
from ergodrift.statistics.slopes import scaling
from ergodrift.statistics.survey import survey
from examples import learned, system

MATRIX, SIGMA = np.array([[-1.0, 2], [0, -3]]), np.diag([0.5, 1])
LINEAR = SDE(["x", "y"], ["-x + 2*y + 10", "-3*y"], SIGMA.tolist())


def agrees(found, name, expected, rounding=0.0, **at):
    gap = abs(found[name].sel(at).values.squeeze() - expected)
    return (gap < 4 * found[f"{name}_error"].sel(at).values.squeeze() + rounding).all()


@pytest.mark.parametrize(
    ("drift", "step", "second_moment", "autocorrelation"),
    [
        ("-x", 0.01, 0.502513, 0.366032),
        ("-x", 0.1, 0.526316, 0.348678),
        ("-x + 2*tanh(x)", 0.01, 3.848011, 0.896408),
        ("-x + 2*tanh(x)", 0.1, 3.845394, 0.892518),
    ],
)
def test_reference_values_of_the_chain(drift, step, second_moment, autocorrelation):
    found = SDE(["x"], [drift], [[1]]).statistics([1.0], "simulation", step, observables={"square": "x**2"})
    assert agrees(found, "mean", second_moment, 5e-7, variable="square")
    assert agrees(found, "autocorrelation", autocorrelation, 5e-7, variable="x")
    assert found["mean_error"].sel(variable="square") < 0.003 * second_moment


@pytest.mark.parametrize("step", [0.1, None])
def test_linear_system_obeys_the_lyapunov_equation(step):
    if step:
        transition = np.eye(2) + step * MATRIX
        covariance = linalg.solve_discrete_lyapunov(transition, step * SIGMA**2)
        lagged = np.linalg.matrix_power(transition, 5) @ covariance
    else:
        covariance = np.array([[7 / 24, 1 / 12], [1 / 12, 1 / 6]])
        lagged = linalg.expm(0.5 * MATRIX) @ covariance
    found, spread = LINEAR.statistics([0.5], "simulation", step), np.sqrt(np.diag(covariance))
    assert agrees(found, "mean", [10, 0])
    assert agrees(found, "covariance", covariance)
    assert agrees(found, "cross_correlation", lagged / np.outer(spread, spread))
    assert agrees(found, "correlation_function", lagged + np.array([[100, 0], [0, 0]]))
    assert agrees(found, "kurtosis", 0)


def test_density_and_spectrum_of_the_ornstein_uhlenbeck_chain():
    found = SDE.catalogue("ornstein_uhlenbeck").statistics(method="simulation", step=0.1).isel(variable=0)
    width, variance = np.diff(found["position"])[0], 0.1 / 0.19
    below, above = (
        special.ndtr((found["position"].values + side * width / 2) / np.sqrt(variance)) for side in (-1, 1)
    )
    assert agrees(found, "density", (above - below) / width)
    expected = 2 * 0.1 * 0.1 / abs(1 - 0.9 * np.exp(-0.2j * np.pi * found["frequency"].values)) ** 2
    # The taper starts after three correlation times, so it can move at most e⁻³ of the covariance.
    assert agrees(found, "spectrum", expected, np.exp(-3) * expected)


@pytest.mark.parametrize("paths", [1, 64])
def test_standard_errors_have_the_right_size(paths):
    ou = SDE.catalogue("ornstein_uhlenbeck")
    found = ou.statistics(step=0.1, paths=paths, duration=64_000 / paths)
    # The mean over a time T has variance 1/T. An error from 32 groups is itself uncertain by 1/√62.
    assert abs(found["mean_error"].item() * np.sqrt(64_000) - 1) < 4 / np.sqrt(62)


def test_results_do_not_depend_on_threads():
    one, two = (LINEAR.statistics([0.25], step=0.1, paths=70, duration=50, threads=n) for n in (1, 2))
    assert one.identical(two)


def test_a_lag_between_two_steps_is_interpolated():
    found = LINEAR.statistics([0.2, 0.23, 0.3], step=0.1, duration=50)["autocorrelation"].values
    np.testing.assert_allclose(found[:, 1], 0.7 * found[:, 0] + 0.3 * found[:, 2])


def test_angles_get_circular_statistics():
    """The von Mises law, centred on the cut."""
    found = SDE(["a"], ["sin(a)"], [[1]], periods={"a": (-np.pi, np.pi)}).statistics(duration=1000)
    assert agrees(abs(found), "mean", np.pi)
    assert agrees(found, "variance", -2 * np.log(special.i1(2) / special.i0(2)))


def test_a_random_walk_has_no_statistics(monkeypatch):
    monkeypatch.setattr("ergodrift.statistics.survey._MAX_WORK", 2**12)
    with pytest.raises(NoInvariantLawError, match="not settled"):
        SDE(["x"], [0], [[1]]).statistics(method="simulation", step=0.1)


def test_an_undefined_observable_is_an_error_and_not_a_nan():
    with pytest.raises(ComputationError, match="observable is not finite"):
        LINEAR.statistics(step=0.1, duration=10, observables={"bad": "log(y)"})


@pytest.mark.parametrize("step", [1e-4, 0.01])
def test_survey_finds_correlation_times_of_any_scale(step):
    found = survey(from_expressions(["x", "y"], ["-x", "-20*y"], [[1, 0], [0, 1]], start=[1e4, 0]), step)
    # The autocorrelation is read at 0.1, with an error of 0.01 or so: 5% of the time.
    np.testing.assert_allclose(
        found.correlation_times, -step / np.log(1 - step * np.array([1, 20])), rtol=0.2
    )
    assert found.burn_in > np.log(1e4) + 5


def test_coupling_resolves_a_difference_far_below_the_noise_of_either_run():
    truth = system("ornstein_uhlenbeck")
    found = survey(truth, 0.1)
    model = aligned(from_expressions(["x"], ["-1.001*x"], [[0.6, -0.8]]), truth, found.states)
    design = Design.from_survey(found, 0.1, [1.0])
    difference, error = differences(design, longrun.LongRun([truth, model], design, 20, 32, 0).extend_to(300))
    expected = 0.1 / (1 - 0.8999**2) - 0.1 / 0.19
    assert abs(difference["variance"] - expected) < 4 * error["variance"] < abs(expected) / 5


def test_only_a_velocity_has_a_pinned_mean():
    for name, expected in ("langevin", [False, True]), ("rotating_well", [False, False]):
        assert pinned_means(system(name), survey(system(name), 0.1).states).tolist() == expected


def test_a_resumed_run_is_identical_to_an_unbroken_one(monkeypatch):
    monkeypatch.setattr(longrun, "_LEG_WORK", 3000)
    model, saved = learned(system("langevin"), "linear"), []
    design = Design.from_survey(survey(model, 0.1), 0.1, [1.0])

    class Journal:
        def load(self):
            return saved[1] if saved else {}

        def save(self, progress):
            saved.append(progress())

    whole = longrun.LongRun([model], design, 10, 40, 0, journal=Journal()).extend_to(600)
    legs = len(saved)
    resumed = longrun.LongRun([model], design, 10, 40, 0, journal=Journal()).extend_to(600)
    assert len(saved) == 2 * legs - 2 > 2
    np.testing.assert_equal(vars(resumed), vars(whole))


def test_slope_intervals_cover_and_unresolved_points_are_left_out():
    rng, size = np.random.default_rng(0), np.geomspace(1, 0.01, 4)[:, None]
    hits = 0
    for _ in range(400):
        epsilon, error = size * rng.standard_normal((2, 4, 30))
        error[-1], noise = 1e3 * error[-1], np.array([[0], [0], [0], [10.0]]) + 0 * error
        found = scaling(size[:, 0] ** -2, abs(epsilon), error, noise)
        assert found.resolved.tolist() == [True, True, True, False]
        hits += found.slope[1] < 1 < found.slope[2]
    assert abs(hits / 400 - 0.95) < 4 * np.sqrt(0.95 * 0.05 / 400)
