"""On a GPU these tests run in full. Elsewhere the driver runs on a tiny case, in Numba's simulator."""

import os
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pytest

import ergodrift
from ergodrift.engine.ensemble import Ensemble, Meter
from ergodrift.engine.tables import tabulated
from ergodrift.models.dynamics import from_expressions
from ergodrift.statistics.coupling import aligned, differences
from ergodrift.statistics.design import Design
from ergodrift.statistics.longrun import LongRun
from ergodrift.statistics.results import LAYOUT
from ergodrift.statistics.survey import survey
from examples import learned, system

HAS_EXTRA = find_spec("numba_cuda") is not None
SIMULATED = os.environ.get("NUMBA_ENABLE_CUDASIM") == "1"


def has_gpu():
    return HAS_EXTRA and not SIMULATED and import_module("numba.cuda").is_available()


on_gpu = pytest.mark.skipif(not has_gpu(), reason="no GPU")
MODELS = {
    "cubic": lambda: system("cubic_well"),
    "langevin": lambda: system("langevin"),
    "lorenz96": lambda: system("lorenz96"),
    "functions": lambda: from_expressions(
        ["x"],
        ["-x + sin(x) + atan(x) - log(2 + cos(x)) + exp(-x**2) - sinh(abs(x))*sign(x)/9"],
        [["(1 + x**2)**0.3"]],
        step=0.05,
    ),
    "bounded": lambda: from_expressions(["x"], ["1 - x"], [["sqrt(x)"]], step=0.05, bounds={"x": (0, 2)}),
    "relu": lambda: learned(system("rotating_well"), "relu", features=64),
    "spectral": lambda: learned(system("tanh_well"), "spectral", kernel="linear + gaussian + matern32"),
    "table": lambda: tabulated(learned(system("tanh_well"), "spectral")),
    "plane table": lambda: tabulated(learned(system("rotating_well"), "spectral")),
    "linear": lambda: learned(system("ornstein_uhlenbeck", 20), "linear"),
}


@pytest.mark.skipif(not (SIMULATED or has_gpu()), reason="no GPU, and not in the simulator")
def test_driver_gives_the_cpu_s_sums():
    truth = system("tanh_well")
    models = [truth, learned(truth, "relu", features=6)]
    meter = Meter(np.zeros(2), 2, 1, np.array([[0, 1, 3], [1, 1, 0]]), np.tile(np.linspace(-3, 3, 7), (2, 1)))
    cpu, gpu = (
        Ensemble(models, 0.1, 3, device=device).watch(meter).measure(10, 3) for device in ("cpu", "cuda")
    )
    assert cpu.histogram.sum() > 0
    for name, sums in vars(cpu).items():
        np.testing.assert_allclose(getattr(gpu, name), sums, rtol=1e-11)


@pytest.mark.skipif(not HAS_EXTRA or SIMULATED, reason="the cuda extra is not installed")
def test_driver_in_the_simulator():
    command = [sys.executable, "-m", "pytest", f"{__file__}::test_driver_gives_the_cpu_s_sums"]
    run = subprocess.run(
        command, env=os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}, capture_output=True, text=True
    )
    assert "1 passed" in run.stdout, run.stdout


@pytest.mark.skipif(SIMULATED or has_gpu(), reason="there is a GPU")
def test_asking_for_a_gpu_without_one_names_the_remedy():
    with pytest.raises(ergodrift.InputError, match="no NVIDIA GPU" if HAS_EXTRA else "cuda extra"):
        ergodrift.SDE.catalogue("tanh_well").statistics(step=0.1, device="cuda")


@on_gpu
@pytest.mark.parametrize("name", MODELS)
def test_short_paths_match_the_cpu_to_rounding(name):
    model = ergodrift.SDE.from_dynamics(MODELS[name]())
    cpu, gpu = (
        model.simulate(50 * model.dynamics.step, paths=300, seed=4, device=d) for d in ("cpu", "cuda")
    )
    np.testing.assert_allclose(gpu, cpu, rtol=0, atol=1e-9)


@on_gpu
@pytest.mark.parametrize("name", ["functions", "bounded", "relu", "spectral", "table", "plane table"])
def test_several_paths_in_a_thread_give_the_cpu_s_sums(name):
    model = MODELS[name]()
    edges = np.tile(np.linspace(-3, 3, 7), (model.dimension, 1))
    meter = Meter(np.zeros(model.dimension), 1, 1, np.array([[0, 0, 3]]), edges)
    cpu, gpu = (
        Ensemble([model], 0.05, 2**17 + 3, device=d).watch(meter).measure(40, 5) for d in ("cpu", "cuda")
    )
    for field, sums in vars(cpu).items():
        np.testing.assert_allclose(getattr(gpu, field), sums, rtol=1e-9, atol=1e-6)


@on_gpu
@pytest.mark.parametrize("name", ["cubic", "langevin", "relu", "spectral"])
def test_long_runs_agree_with_the_cpu_s_on_other_noise(name):
    model = MODELS[name]()
    found = survey(model, model.step)
    design = Design.from_survey(found, model.step, [1.0])
    sums = [
        LongRun([model], design, found.burn_in, 1024, seed, device=device).extend_to(2000)
        for seed, device in enumerate(("cpu", "cuda"))
    ]
    cpu, gpu = (design.jackknife(own) for own in sums)
    for statistic in LAYOUT:
        error = np.hypot(*(values[statistic][1:].std(axis=0) * np.sqrt(63) for values in (cpu, gpu)))
        # 4.5 standard errors allow for the few hundred values of curves and densities.
        assert (abs(gpu[statistic][0] - cpu[statistic][0]) <= 4.5 * error + 1e-12).all(), statistic


@on_gpu
def test_statistics_match_the_published_values():
    found = ergodrift.SDE.catalogue("tanh_well").statistics([1.0], step=0.1, device="cuda", duration=20_000)
    for name, value in ("variance", 3.845394), ("autocorrelation", 0.892518):
        assert abs(found[name].item() - value) < 4 * found[f"{name}_error"].item() + 5e-7


@on_gpu
def test_coupled_run_gives_the_cpu_s_differences():
    truth = system("langevin")
    found = survey(truth, 0.1)
    models, design = (
        [truth, aligned(learned(truth, "spectral"), truth, found.states)],
        Design.from_survey(found, 0.1, [1.0]),
    )
    cpu, gpu = (
        differences(design, LongRun(models, design, found.burn_in, 256, 0, device=device).extend_to(200))[0]
        for device in ("cpu", "cuda")
    )
    for name in "mean", "variance", "cross_correlation":
        np.testing.assert_allclose(gpu[name], cpu[name], atol=1e-7)


@on_gpu
def test_divergence_is_reported():
    with pytest.raises(ergodrift.DivergenceError, match="Shorten the step"):
        ergodrift.SDE.catalogue("cubic_well").simulate(1000, step=1.0, paths=200, device="cuda")
