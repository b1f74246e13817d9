import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import oracle
from ergodrift import SDE, DivergenceError, InputError
from ergodrift.engine.ensemble import Ensemble, Meter
from ergodrift.engine.tables import tabulated
from ergodrift.models.dynamics import from_expressions
from examples import learned, system

MODELS = {
    "one source": lambda: system("tanh_well"),
    "degenerate": lambda: system("langevin"),
    "three sources": lambda: system("lorenz63"),
    "many variables": lambda: system("lorenz96", 13),
    "state-dependent": lambda: from_expressions(
        ["x", "y"], ["-x + sin(y)", "-y"], [["sqrt(1 + x**2)/2", 0], ["0.1*x", 1]], step=0.05
    ),
    "relu": lambda: learned(system("langevin"), "relu", features=30),
    "kernels": lambda: learned(
        system("tanh_well"), "spectral", kernel="polynomial + gaussian + matern32 + matern"
    ),
    "dense matrices": lambda: learned(system("ornstein_uhlenbeck", 13), "linear"),
}


@pytest.mark.parametrize("name", MODELS)
def test_paths_match_the_numpy_oracle(name):
    model = MODELS[name]()
    expected = oracle.paths(model, model.step, 37, 41, seed=5)
    np.testing.assert_allclose(Ensemble([model], model.step, 37, 5).record(41), expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("name", [*MODELS, "table"])
def test_a_lone_path_is_the_same_as_among_others(name):
    model = tabulated(learned(system("tanh_well"), "spectral")) if name == "table" else MODELS[name]()
    # More steps than one batch of noise holds.
    alone = Ensemble([model], model.step, 2, 5, first_path=20)
    np.testing.assert_array_equal(alone.record(300), Ensemble([model], model.step, 37, 5).record(300)[20:22])


def test_coupled_models_share_their_noise():
    models = [system("langevin"), replace(learned(system("langevin"), "linear"), start=np.zeros(2))]
    expected = np.concatenate(
        [oracle.paths(model, 0.1, 9, 20, seed=2, sources=2) for model in models], axis=2
    )
    np.testing.assert_allclose(Ensemble(models, 0.1, 9, 2).record(20), expected, rtol=0, atol=1e-12)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 69), st.integers(1, 70), st.integers(0, 29), st.integers(1, 3))
def test_a_path_is_the_same_however_the_work_is_split(first, count, skipped, threads):
    well = system("tanh_well")
    whole = Ensemble([well], 0.1, 140, 3).record(30)
    part = Ensemble([well], 0.1, count, 3, first_path=first, threads=threads)
    part.skip(skipped)
    np.testing.assert_array_equal(part.record(30 - skipped), whole[first : first + count, skipped:])


def test_components_and_paths_are_uncorrelated():
    steps = np.diff(SDE(["x", "y"], [0, 0], [[1, 0], [0, 1]]).simulate(4000, 1.0, paths=100).values, axis=1)
    correlation = np.corrcoef(steps.transpose(0, 2, 1).reshape(200, -1))[np.triu_indices(200, 1)] * np.sqrt(
        4000
    )
    # 19,900 standard normals: the largest passes 5 once in a hundred trials.
    assert abs(correlation).max() < 5
    assert abs(correlation.std() - 1) < 4 / np.sqrt(2 * len(correlation))


@pytest.mark.parametrize("paths", [1, 35])
def test_sums_are_those_of_the_trajectory(paths):
    model, centres, edges = system("langevin"), np.array([0.3, -0.1]), np.tile(np.linspace(-1, 2, 7), (2, 1))
    products = np.array([[0, 1, 0], [0, 1, 7], [1, 1, 70]])
    sums = (
        Ensemble([model], 0.1, paths).watch(Meter(centres, 2, 3, products, edges)).measure(200, groups=paths)
    )
    records, times = Ensemble([model], 0.1, paths).record(670, (2, 2)), np.arange(70, 670, 3)
    x = records - centres
    np.testing.assert_allclose(sums.powers, (x[:, times, :, None] ** np.arange(1, 5)).sum(axis=1), atol=1e-10)
    expected = [(x[:, times, a] * x[:, times - lag, b]).sum(axis=1) for a, b, lag in products]
    np.testing.assert_allclose(sums.products.T, expected, atol=1e-10)
    counts = [[np.histogram(path[times, k], edges[k])[0] for k in range(2)] for path in records]
    np.testing.assert_array_equal(sums.histogram, counts)


def test_relaxation_from_a_far_start():
    paths = SDE(["x"], ["-3*x"], [[0.5]]).simulate(1, 1e-4, paths=20_000, start=[5], every=10_000)
    assert paths["time"].values.tolist() == [0, 1]
    last, error = paths.values[:, -1, 0], 0.2039 / np.sqrt(20_000)
    assert abs(last.mean() - 0.2489) < 4 * error
    assert abs(last.std() - 0.2039) < 4 * error / np.sqrt(2)


def test_divergence_names_the_time_and_the_remedy():
    cubic = system("cubic_well")
    with np.errstate(all="ignore"):
        first_bad = 1 + (~(abs(oracle.paths(cubic, 0.5, 5, 400, seed=0)) < 1e60)).any(axis=(0, 2)).argmax()
    with pytest.raises(DivergenceError, match=rf"at time {first_bad * 0.5:g}: x went.*Shorten the step"):
        Ensemble([cubic], 0.5, 5).skip(100_000)


@pytest.mark.parametrize("bounds", [{}, {"x": (0, None)}])
def test_square_root_noise_keeps_its_mean(bounds):
    cir = SDE(["x"], ["0.1*(0.1 - x)"], [["0.5*sqrt(x)"]], bounds=bounds)
    last = cir.simulate(60, 0.002, paths=4000, start=[0.1], every=30_000).values[:, -1, 0]
    assert abs(last.mean() - 0.1) < 4 * np.sqrt(0.125 / 4000)
    assert not bounds or last.min() >= 0


def test_bounds_reflect():
    last = (
        SDE(["x"], [0], [[1]], bounds={"x": (1, 3)})
        .simulate(10, 0.01, paths=8000, every=1000)
        .values[:, -1, 0]
    )
    assert abs(np.histogram(last, 4, (1, 3))[0] - 2000).max() < 4 * np.sqrt(2000 * 0.75)


@pytest.mark.parametrize(
    "arguments", [{"duration": -1}, {"step": 0}, {"paths": 2.5}, {"start": [1, 2]}, {"seed": -1}]
)
def test_bad_arguments_are_named(arguments):
    with pytest.raises(InputError, match=next(iter(arguments))):
        SDE.catalogue("tanh_well").simulate(**{"duration": 1} | arguments)


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="names x86 processors")
@pytest.mark.parametrize(
    ("processor", "features", "tolerance"), [("haswell", "+avx,+avx2,+fma", 0), ("x86-64", "", 1e-12)]
)
def test_other_instruction_sets_agree_and_get_their_own_kernel(tmp_path, processor, features, tolerance):
    """With fused multiply-adds the paths are identical. Without, they differ by rounding."""
    if features and not np._core._multiarray_umath.__cpu_features__["AVX2"]:
        pytest.skip("needs AVX2")
    script = "import ergodrift, sys; paths = ergodrift.SDE.catalogue('langevin').simulate(20, paths=40)"
    script += "; paths.values.tofile(sys.argv[1])"
    for name, settings_ in (
        ("own", {}),
        ("other", {"NUMBA_CPU_NAME": processor, "NUMBA_CPU_FEATURES": features}),
    ):
        environment = os.environ | settings_ | {"ERGODRIFT_KERNELS": str(tmp_path)}
        subprocess.run([sys.executable, "-c", script, tmp_path / name], env=environment, check=True)
    assert len(list(tmp_path.glob("kernel_*.py"))) == 2
    np.testing.assert_allclose(
        np.fromfile(tmp_path / "other"), np.fromfile(tmp_path / "own"), rtol=0, atol=tolerance
    )
