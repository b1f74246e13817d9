"""Saves a model of each form with version 0.1.0, and that version's answers for every model in this folder.

    git worktree add ../released 59681ff
    PYTHONPATH=../released/workflow:../released/tests python tests/models/format_1/make.py

Files that exist are kept, so a new case changes no old one.
"""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from ergodrift.pipeline.artifacts import FORMAT_VERSION, load_models

import ergodrift
from auto_cases import WELL, blurred, linear, ou, sampled
from ergodrift import SDE, fit
from studies import TINY, run_here

HERE = Path(__file__).absolute().parent
STATISTICS = "mean", "variance", "skewness", "autocorrelation"
CIRCLE = -np.pi, np.pi
PLANE = ["x", "y"]


def well(n=4000, dt=0.05):
    return sampled(WELL, dt, n)


def plane(n=2000):
    return linear([[-1, 0.5], [-0.5, -1]], [[1, 0.3], [0.3, 1]], 0.05, n)


def oscillator(n=4000):
    return linear([[0, 1], [-1, -0.7]], [[0, 0], [0, 1]], 0.05, n)


def path(*equation, n=4000, dt=0.05, **options):
    return sampled(SDE(*equation, **options), dt, n)


def irregular():
    kept = np.flatnonzero(np.random.default_rng(0).random(12000) < 0.25)
    return fit(pd.DataFrame({"t": kept * 0.02, "level (m)": ou(1, 1, 0.02, 12000)[kept]}))


def spikes():
    x = ou(1, 1, 0.05, 3000)
    x[200::400] += 30
    return fit(x, 0.05)


def inertia_with_state_noise():
    x = path(["x", "v"], ["v", "-x - v"], [[0], ["sqrt(0.3 + x^2/2)"]], n=8000)[:, 0]
    return fit(x, 0.05, memory="second-order", diffusion="state")


def varying_correlation():
    noise = [[1, 0], ["0.8*tanh(x)", "sqrt(1 - 0.64*tanh(x)^2)"]]
    return fit(path(PLANE, ["-x", "-y"], noise), 0.05, family="affine")


def angle_and_line():
    x = path(["psi", "y"], ["0.5 - sin(psi)", "cos(psi) - y"], [[1.5, 0], [0, 1]], periods={"psi": CIRCLE})
    return fit(x, 0.05, family="polynomial")


def coloured():
    x = linear([[-1, 1], [0, -0.3]], [[0.3, 0], [0, 1]], 0.1, 8000)[:, 0]
    return fit(x, 0.1, memory="coloured")


CASES = {
    "linear_plane": lambda: fit(plane(), 0.05, learner="linear"),
    "linear_misfit": lambda: fit(well(), 0.05, learner="linear"),
    "terms_well": lambda: fit(well(), 0.05, learner="terms", terms=[1, "x", "x^3"]),
    "spectral_well": lambda: fit(
        well(), 0.05, learner="spectral", modes=5, kernel="polynomial + matern32", degree=2, bandwidth=1.5
    ),
    "relu_well": lambda: fit(well(), 0.05, learner="relu", features=12),
    "ball": lambda: fit(well(), 0.05, learner="ball", modes=6),
    "auto_polynomial": lambda: fit(well(), 0.05),
    "auto_ripples": lambda: fit(path(["x"], ["-x + 1.5*sin(3*x)"], [[1]]), 0.05, family="kernel"),
    "auto_coarse": lambda: fit(well(3000, 0.3), 0.3, sampling="coarse"),
    "auto_coarse_linear": lambda: fit(ou(1, 1, 0.7, 2000), 0.7),
    "auto_measurement_noise": lambda: fit(blurred(ou(1, 1, 0.05, 5000), 0.2), 0.05),
    "auto_irregular": irregular,
    "auto_stride": lambda: fit(ou(1, 1, 0.02, 5000), 0.02, stride=4),
    "auto_second_order": lambda: fit(oscillator()[:, 0], 0.05),
    "auto_second_order_state_noise": inertia_with_state_noise,
    "auto_coloured": coloured,
    "auto_season": lambda: fit(ou(1, 1, 0.05, 4000) + 2 * np.sin(np.arange(4000) * np.pi / 100), 0.05),
    "auto_trend": lambda: fit(ou(1, 1, 0.05, 3000) + np.linspace(0, 5, 3000), 0.05, detrend=True),
    "auto_spikes": spikes,
    "auto_random_walk": lambda: fit(np.random.default_rng(0).standard_normal(500).cumsum(), 1.0),
    "auto_angle": lambda: fit(path(["psi"], ["-sin(psi)"], [[1.5]], periods={"psi": CIRCLE}), 0.05),
    "auto_angle_and_line": angle_and_line,
    "auto_wall": lambda: fit(path(["x"], ["-x"], [[1]], n=8000, dt=0.02, bounds={"x": (0.5, None)}), 0.02),
    "auto_vanishing_noise": lambda: fit(path(["x"], ["1 - x"], [["sqrt(x)"]], bounds={"x": (0, None)}), 0.05),
    "auto_degenerate_noise": lambda: fit(oscillator(), 0.05),
    "auto_state_noise": lambda: fit(path(["x"], ["-x"], [["sqrt(0.5 + x^2/4)"]]), 0.05, diffusion="state"),
    "auto_varying_correlation": varying_correlation,
    "written_bounds": lambda: SDE(
        ["x"], ["a*(1 - x)"], [["s*sqrt(x)"]], {"a": 2, "s": 0.5}, [0.7], 0.01, {"x": (0, None)}
    ),
    "written_periods": lambda: SDE(["psi"], ["-sin(psi)"], [[1.2]], periods={"psi": CIRCLE}),
}


def save_study():
    """Three replicates whose arrays differ in size, and the statistics that the study made of them."""
    learners = {"auto": {"method": "auto"}}
    with TemporaryDirectory() as folder:
        _, jobs = run_here(Path(folder), TINY | {"learners": learners})
        output = {job.rule: Path(folder, job.output) for job in jobs}
        shutil.copy(output["learn"], HERE / "study_learn.nc")
        (HERE / "results").mkdir(exist_ok=True)
        shutil.copy(output["statistics"], HERE / "results/statistics.nc")


def answers(model):
    """The states reach far beyond the data, where the tail guards act."""
    dynamics = model.dynamics
    offsets = np.random.default_rng(0).standard_normal((6, dynamics.dimension)) * np.c_[[0, 0.5, 1, 1, 3, 9]]
    states = np.clip(dynamics.start + offsets, *dynamics.limits)
    found = {name: getattr(dynamics, name) for name in ("variables", "step", "bounds", "periods", "notes")}
    found |= {"start": dynamics.start.tolist(), "states": states.tolist()}
    found["coefficients"] = {name: own.values.tolist() for name, own in model.coefficients(states).items()}
    try:
        statistics = model.statistics(lags=[0.5])
    except ergodrift.NoInvariantLawError:
        return found | {"statistics": None}
    kept = {name: own.values.tolist() for name, own in statistics.items() if name.startswith(STATISTICS)}
    kept = {name: values for name, values in kept.items() if "curve" not in name}
    return found | {"method": statistics.attrs["method"], "statistics": kept}


def save_answers(file, models):
    file.with_suffix(".json").write_text(json.dumps([answers(model) for model in models]) + "\n")


if __name__ == "__main__":
    assert FORMAT_VERSION == 1, "run this with the released code"
    for name, make in CASES.items():
        if not (file := HERE / f"{name}.nc").exists():
            # The answers are those of the model before it was saved, so they would show what saving lost.
            save_answers(file, [model := make()])
            model.save(file)
    if not (HERE / "study_learn.nc").exists():
        save_study()
    for file in sorted(HERE.glob("*.nc")):
        if not file.with_suffix(".json").exists():
            save_answers(file, map(SDE.from_dynamics, load_models(file)))
