from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import ergodrift
from ergodrift.learn import learner_class
from ergodrift.learn.accuracy import drift_error, epsilon
from ergodrift.learn.relu import RandomReLU
from ergodrift.learn.samples import Samples
from ergodrift.learn.spectral import Spectral
from ergodrift.learn.terms import Terms
from ergodrift.models.fields import Affine
from ergodrift.statistics.exact import exact_statistics
from examples import independent_samples, learned, real_series, system, unchecked_fit

KERNELS = {
    "linear + gaussian": lambda inner, r: 1 + inner + np.exp(-(r**2) / 2),
    "polynomial": lambda inner, r: (1 + inner) ** 3,
    "matern32": lambda inner, r: (1 + 3**0.5 * r) * np.exp(-(3**0.5) * r),
    "linear + matern52": lambda inner, r: 1 + inner + (1 + 5**0.5 * r + 5 * r**2 / 3) * np.exp(-(5**0.5) * r),
}
METHODS = {
    "linear": {},
    "spectral": {},
    "relu": {"features": 32},
    "terms": {"terms": [1, "x", "x**2", "x**3"]},
}


def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    ("name", "kernel", "modes", "landmarks"),
    [
        ("tanh_well", "linear + gaussian", 8, None),
        ("tanh_well", "polynomial", 4, None),
        ("tanh_well", "matern32", 6, 300),
        ("tanh_well", "linear + matern52", 6, 100),
        ("rotating_well", "linear + gaussian", 10, 150),
    ],
)
def test_spectral_regression_is_the_dense_formula(name, kernel, modes, landmarks):
    """(45) to (49), with the N × N eigenproblem."""
    samples = independent_samples(system(name), 600, seed=1)
    new = rng().uniform(-2, 2, (50, len(samples.variables)))
    z, w = ((x - samples.states.mean(axis=0)) / samples.states.std(axis=0) for x in (samples.states, new))
    values, vectors = np.linalg.eigh(KERNELS[kernel](z @ z.T, cdist(z, z)) / 600)
    values, vectors = values[-modes:], vectors[:, -modes:] * np.sqrt(600)
    extended = KERNELS[kernel](w @ z.T, cdist(w, z)) @ vectors / (600 * values)
    expected = extended @ (vectors.T @ samples.labels / 600)
    drift, diffusion, _ = Spectral(modes=modes, kernel=kernel, bandwidth=1, landmarks=landmarks).regress(
        samples, rng()
    )
    np.testing.assert_allclose(drift(new), expected, atol=1e-4 * abs(expected).max())
    residual = samples.labels - vectors @ (vectors.T @ samples.labels / 600)
    np.testing.assert_allclose(diffusion, samples.step * residual.T @ residual / 600, atol=1e-5)


def test_relu_network_is_ridge_regression():
    samples, learner = (
        independent_samples(system("langevin"), 3000, seed=2),
        RandomReLU(features=40, ridge=1e-3),
    )
    layer = learner.layer(samples, rng())
    z = (samples.states - layer.centre) / layer.scale
    design = np.maximum(z @ layer.inner.directions.T + layer.inner.offsets, 0)
    augmented = np.vstack([design, np.sqrt(3000 * 1e-3) * np.eye(40)])
    weights = np.linalg.lstsq(augmented, np.pad(samples.labels, ((0, 40), (0, 0))))[0]
    np.testing.assert_allclose(
        learner.regress(samples, rng()).drift(samples.states), design @ weights, atol=1e-9
    )
    assert np.linalg.norm(layer.inner.directions, axis=1).max() <= 1


@pytest.mark.parametrize("method", ["spectral", "relu"])
def test_errors_are_of_the_size_that_least_squares_allows(method):
    truth, count = system("tanh_well"), 100_000
    model = learned(truth, method, count)
    # At most 20 effective weights, each with a variance of σ²/(Nδ); and ε of size √(2/N).
    assert drift_error(model, truth, rng().standard_normal((4000, 1))) < np.sqrt(
        (20 + 4 * 40**0.5) / (count * 0.1)
    )
    assert epsilon(model, truth, truth.start[None]) < 4 * np.sqrt(2 / count)


def test_a_stable_linear_fit_is_left_unguarded_and_degenerate_noise_stays_so():
    model = learned(system("langevin"), "linear")
    assert isinstance(model.drift, Affine)
    np.testing.assert_allclose(model.drift.matrix[0], [0, 1], atol=1e-12)
    assert model.diffusion(model.start[None])[0, 0, 0] < 1e-12


@pytest.mark.parametrize("method", METHODS)
@settings(derandomize=True, deadline=None, max_examples=8)
@given(st.integers(0, 10**6), st.floats(-1, 1))
def test_any_data_give_a_model_with_an_invariant_law_near_them(method, seed, slope):
    """Even labels that point outward, from a short record."""
    noise = np.random.default_rng(seed)
    x = noise.standard_normal((200, 1))
    samples = Samples(("x",), x, slope * x + noise.standard_normal((200, 1)) / np.sqrt(0.1), 0.1)
    model = learner_class(method)(**METHODS[method]).fit(samples, noise)
    found = exact_statistics(model, step=0.1)
    assert abs(found["mean"].item()) < 4
    assert found["variance"].item() < 25


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.sampled_from(["spectral", "relu"]), st.integers(0, 10**6))
def test_guarded_drifts_point_inward_everywhere_outside_the_data(method, seed):
    samples = independent_samples(system("lorenz63"), 500, seed)
    drift = learner_class(method)().fit(samples, rng()).drift
    directions = rng().standard_normal((500, 3))
    x = samples.centre + directions / np.linalg.norm(directions, axis=1)[:, None] * rng().uniform(
        6, 1e3, (500, 1)
    )
    excess, whitening = x - drift.region(x), drift.region.whitening
    assert (((excess @ whitening) * (drift(x) @ whitening)).sum(axis=1) < 0).all()


@pytest.mark.parametrize("method", METHODS)
def test_units_and_offsets_do_not_matter(method):
    samples = independent_samples(system("tanh_well"), 2000, seed=3)
    moved = replace(samples, states=50 + 0.08 * samples.states, labels=0.08 * samples.labels / 15, step=1.5)
    model, other = (learner_class(method)(**METHODS[method]).fit(own, rng()) for own in (samples, moved))
    x = np.linspace(-6, 6, 25)[:, None]
    np.testing.assert_allclose(other.drift(50 + 0.08 * x) * 15 / 0.08, model.drift(x), atol=1e-4)


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        (["x", "2*x"], "repeats"),
        (["log(x)"], "not finite"),
        (["z"], "unknown symbol 'z'"),
        ({"y": [1]}, "'y'"),
    ],
)
def test_bad_terms_are_named(terms, message):
    with pytest.raises(ergodrift.InputError, match=message):
        Terms(terms=terms).fit(independent_samples(system("tanh_well"), 100, 0), rng())


def test_el_nino_drift_matrix():
    model = unchecked_fit(
        real_series("XRO_indices_oras5.nc"), 1 / 12, columns=["Nino34", "WWV"], learner="linear"
    )
    matrix = (model.drift(np.eye(2)) - model.drift(np.zeros(2))).T
    assert (abs(matrix - [[-0.893, 0.232], [-15.01, -0.061]]) <= [[5e-4, 5e-4], [5e-3, 5e-4]]).all()


def test_el_nino_coefficients_as_published():
    """Zhao et al. (2024), for 1979 to 2022."""
    import xarray as xr

    indices = xr.load_dataset(real_series("XRO_indices_oras5.nc")).sel(time=slice("1979", "2022"))
    names = list(indices.data_vars)
    terms = dict.fromkeys(names, names) | {"Nino34": [*names, "Nino34**2", "Nino34*WWV"]}
    found = unchecked_fit(indices, 1 / 12, learner="terms", terms=terms).notes["coefficients"]["Nino34"]
    published = {"Nino34": -1.025, "WWV": 0.1867, "Nino34**2": 0.08506, "Nino34*WWV": 0.081}
    assert {term: found[term] for term in published} == pytest.approx(published, rel=1e-3)
