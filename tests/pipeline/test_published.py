"""What a study publishes is right, or is missing with a reason."""

import contextlib
import html
from importlib import import_module

import numpy as np
import pandas as pd
import pytest

from ergodrift import SDE, ComputationError
from ergodrift.statistics.agreement import on_bins
from ergodrift.statistics.exact import exact_statistics
from ergodrift.statistics.slopes import Missing, scaling
from ergodrift.storage import artifacts
from studies import TINY, plan_of, run_here


def system(drift, noise, step=0.1, **more):
    return {
        "systems": {"one": {"variables": ["x"], "drift": [drift], "noise": [[noise]], "step": step, **more}}
    }


def test_an_autocorrelation_is_measured_at_its_lag(tmp_path):
    well = {
        "systems": {"well": {"catalogue": "cubic_well", "step": 0.002}},
        "lags": [0.25],
        "samples": [20_000],
    }
    folder, jobs = run_here(tmp_path, TINY | well)
    rows = pd.read_csv(folder / "errors.csv").query("statistic == 'autocorrelation'")
    assert rows["reference"].tolist() == pytest.approx([0.9367] * 3, abs=5e-5)
    (models,) = (artifacts.load_models(tmp_path / job.output) for job in jobs if job.rule == "learn")
    exact = [
        SDE.from_dynamics(own).statistics([0.25], step=0.002)["autocorrelation"].item() for own in models
    ]
    assert (abs(rows["learned"] - exact) < 5 * rows["standard_error"]).all()


def test_references_that_disagree_fail_the_study(tmp_path):
    """Paths never reach the second well, which the grid finds."""
    with pytest.raises(
        ComputationError, match=r"references disagree.* of x.* on the grid and .* in a long run"
    ):
        run_here(tmp_path, TINY | system("-x + 2*max(x - 4, 0) - 2*max(x - 12, 0)", 1))
    assert not list(tmp_path.glob("cache/tabulate/*"))


def test_an_observable_too_rare_to_be_seen_is_no_disagreement(tmp_path):
    folder, _ = run_here(tmp_path, TINY | system("-x", 1, observables={"rare": "x > 3.7"}))
    assert "rare" in (folder / "errors.csv").read_text()


def test_where_epsilon_has_a_floor_there_is_no_slope_and_the_report_says_why(tmp_path):
    study = TINY | system("-x", "0.6*sqrt(1 + x**2)") | {"samples": [1000, 4000, 16_000], "replicates": 8}
    folder, _ = run_here(tmp_path, study)
    assert pd.read_csv(folder / "slopes.csv").empty
    with contextlib.chdir(tmp_path):
        *_, report = last = [
            job for job in plan_of(tmp_path, study).jobs.values() if job.rule in ("draw", "report")
        ]
        for job in last:
            import_module(job.modules[0]).run(job)
    page = html.unescape((tmp_path / report.output / "report.html").read_text(encoding="utf-8"))
    assert "No statistic has a slope" in page
    assert Missing.FLOOR.reason in page


@pytest.mark.parametrize(
    ("floor", "sizes", "replicates", "most"),
    [(0.3, [1e3, 1e4, 1e5], 4, 0), (0.03, [1e3, 1e4, 1e5], 32, 0), (0, [1e4, 1.05e4], 8, 0.05)],
    ids=["a high floor", "a low floor", "sizes close together"],
)
def test_no_seed_gives_a_slope_where_epsilon_hardly_moves(floor, sizes, replicates, most):
    rng, sizes, count = np.random.default_rng(0), np.array(sizes), 400
    found = 0
    for _ in range(count):
        epsilon, error = rng.standard_normal((2, len(sizes), replicates)) * np.sqrt(2 / sizes)[:, None]
        found += scaling(sizes, abs(floor + epsilon), error, 0 * error).slope is not None
    assert found <= count * most + 4 * np.sqrt(count * most)


def test_learned_densities_are_densities(tmp_path):
    study = TINY | system("-x + 2*tanh(x)", 1, observables={"right": "x > 0"})
    _, jobs = run_here(tmp_path, study | {"learners": {"own": {"method": "spectral"}}, "samples": [10_000]})
    output = {job.rule: tmp_path / job.output for job in jobs}
    result = artifacts.read(output["statistics"]).isel(samples=0)
    width = result["position"].diff("bin").mean("bin")
    for name in "density", "reference_density":
        assert (result[name] >= 0).all()
        np.testing.assert_allclose((result[name] * width).sum("bin"), 1, atol=0.005)
    assert (result["spectrum"] >= 0).all()

    own = result.sel(variable="x")
    edges = np.append(own["position"] - width[0] / 2, own["position"][-1] + width[0] / 2)
    for replicate, model in enumerate(artifacts.load_models(output["learn"])):
        exact = on_bins(exact_statistics(model, step=0.1), edges[None])["density"].values[0]
        density, error = own["density"].values[replicate], own["density_error"].values[replicate]
        assert (abs(density - exact) < 5 * error)[exact > 0.01].all()
        # Jagged noise would double the curvature many times over.
        assert abs(np.diff(density, 2)).sum() < 2 * abs(np.diff(exact, 2)).sum()


def test_a_learned_density_does_not_borrow_the_true_one_s_shape(tmp_path):
    """The true density has a spike at its bound, and a linear model's is a bell."""
    study = TINY | system("0.2 - x", "sqrt(x)", 0.05, bounds={"x": [0, None]}) | {"samples": [16_000]}
    _, jobs = run_here(tmp_path, study)
    (result,) = (artifacts.read(tmp_path / job.output).squeeze() for job in jobs if job.rule == "statistics")
    bell = np.exp(-((result["position"] - result["mean"]) ** 2) / (2 * result["variance"]))
    bell /= np.sqrt(2 * np.pi * result["variance"])
    assert (abs(result["density"] - bell) < 5 * result["density_error"]).where(bell > 0.1, True).all()
    assert result["density_error"].max() < 0.15 * bell.max()
