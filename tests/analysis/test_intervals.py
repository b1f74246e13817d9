"""The intervals of learned models, against the closed forms of an autoregression."""

import json
from functools import cache

import numpy as np
import pytest
import xarray as xr
from typer.testing import CliRunner

import ergodrift
from ergodrift import SDE, InputError
from ergodrift.analysis.evaluation_grid import EvaluationGrid
from ergodrift.analysis.intervals import reaches
from ergodrift.analysis.quadrature_rule import QuadratureRule
from ergodrift.analysis.statistic import LongRunStatistic, with_cheapest
from ergodrift.cli.main import app
from ergodrift.engine.layouts import Layout
from ergodrift.engine.program import write_program
from ergodrift.learn.linear import Linear
from ergodrift.learn.samples import Samples
from ergodrift.models.uncertainty import mode_count
from ergodrift.statistics.results import LAYOUT
from ergodrift.storage import artifacts
from examples import unchecked_fit
from fit_cases import command, ou, summary_in, write_csv
from studies import run_here, write_series

WELL = SDE(["x"], ["x - x**3"], [[0.7]])
LEARNERS = {"auto": {}, "linear": {}, "terms": {"terms": [1, "x"]}, "spectral": {}, "relu": {}, "ball": {}}


@cache
def well_record():
    return WELL.simulate(2000, 0.005, every=10, threads=1).values[0]


@cache
def learned_well():
    return unchecked_fit(well_record(), dt=0.05)


def spread(result, name):
    return (result[f"{name}_high"] - result[f"{name}_low"]).values.ravel() / 3.92


def autoregression(keep, variance, count):
    """The standard errors of the mean, the variance and the correlation at one step (Bartlett)."""
    squares = variance * (1 + keep) / (1 - keep), 2 * variance**2 * (1 + keep**2) / (1 - keep**2), 1 - keep**2
    return np.sqrt(np.array(squares) / count)


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("step", [0.1, 0.7])
def test_widths_are_those_of_an_autoregression_and_survive_saving(learner, step, tmp_path):
    data = ou(20_000, step)
    model = unchecked_fit(data, dt=step, learner=learner, **LEARNERS[learner])
    model.save(tmp_path / "model.nc")
    found, loaded = (
        own.statistics([step], step=model.dynamics.chain_step)
        for own in (model, ergodrift.load(tmp_path / "model.nc"))
    )
    xr.testing.assert_allclose(found, loaded)
    expected = autoregression(found.autocorrelation.item(), found.variance.item(), len(data))
    widths = np.concatenate([spread(found, name) for name in ("mean", "variance", "autocorrelation")])
    assert widths == pytest.approx(expected, rel=0.12)


def test_three_linear_variables_in_closed_form():
    data = np.column_stack([ou(10_000, 0.2, rate, seed=k) for k, rate in enumerate((0.5, 1, 2))])
    found = unchecked_fit(data * [1, 1e4, 1e-4], dt=0.2, learner="linear").statistics([0.2], step=0.2)
    expected = autoregression(found.autocorrelation.values[:, 0], found.variance.values, len(data))
    widths = np.array([spread(found, name) for name in ("mean", "variance", "autocorrelation")])
    assert widths == pytest.approx(expected, rel=0.1)


def test_coupled_runs_give_the_widths_that_the_grid_does():
    model = unchecked_fit(well_record(), dt=0.05, learner="terms", terms=[1, "x", "x^2", "x^3"]).dynamics
    result = SDE.from_dynamics(model).statistics([1], step=0.05, intervals=False)
    evaluation = EvaluationGrid.of(model, result, 0.05, None)

    def widths(statistic):
        return reaches(statistic, statistic.rule, {}, 32)["drift"]

    grid = with_cheapest(widths, model, evaluation)
    run = widths(LongRunStatistic(model, evaluation, 32, 100 * evaluation.time, 0, threads=1))
    for name in "mean", "variance", "autocorrelation":
        assert np.sqrt(run[name]).mean() == pytest.approx(np.sqrt(grid[name]).mean(), rel=0.2)


@pytest.mark.parametrize("method", [{}, {"method": "simulation", "paths": 32, "duration": 200, "threads": 1}])
def test_every_statistic_has_an_interval_within_its_natural_range(method):
    truth = SDE(["x"], ["1 - x"], [["sqrt(x)"]], bounds={"x": (0, None)})
    model = unchecked_fit(truth.simulate(60, 0.005, every=10, threads=1).values[0], dt=0.05)
    found = model.statistics([0, 0.05, 3], observables={"rare": "x > 3"}, **method)
    for name in LAYOUT:
        assert ((found[f"{name}_low"] <= found[name]) & (found[name] <= found[f"{name}_high"])).all(), name
    assert (found.mean_low >= 0).all() and (found.variance_low > 0).all() and (found.density_low >= 0).all()
    assert (found.autocorrelation_high[:, 1:] < 1).all() and (found.autocorrelation_low > -1).all()
    assert (model.coefficients(np.linspace(0, 5, 50)).diffusion_low >= 0).all()


def test_the_interval_of_a_wrong_form_reaches_the_truth():
    truth = WELL.statistics([1]).autocorrelation.item()
    found = unchecked_fit(well_record(), dt=0.05, learner="linear").error_budget([1], step=0.05).squeeze()
    assert abs(found.autocorrelation - truth) > 2 * found.autocorrelation_budget.sel(source="drift")
    assert found.autocorrelation_low < truth < found.autocorrelation_high


def test_the_budget_shows_the_step_s_error_and_the_record_needed():
    data = ou(20_000, 0.5)
    model = unchecked_fit(data, dt=0.5, learner="linear")
    found = model.error_budget(accuracy=0.01).squeeze()
    gap = abs(found.variance.item() - model.statistics(step=0.5).variance.item())
    assert found.variance_budget.sel(source="time step").item() == pytest.approx(gap, rel=0.2)
    assert found.variance_low < 0.5 < found.variance_high
    needed = 0.5 * (1.96 * autoregression(np.exp(-0.5), 1, 1)[0] / 0.01) ** 2
    assert model.error_budget(accuracy=0.01, step=0.5).mean_record_length.item() == pytest.approx(
        needed, rel=0.1
    )


def test_answers_of_a_learned_model_have_intervals_of_the_right_size():
    model, transitions = learned_well(), 2000 / 14.64
    passage, response, slow = model.passage_time([-1], "x > 1"), model.response(["1"]), model.metastability()
    assert passage.time_low < 14.64 < passage.time_high
    # The model knows more than a count of the transitions does, but not far more.
    assert 0.3 < spread(passage, "time") / (14.64 / np.sqrt(transitions / 2)) < 1.5
    assert response.mean_low < WELL.response(["1"])["mean"] < response.mean_high
    assert slow.relaxation_time_low[0] < 5.495 < slow.relaxation_time_high[0] < 7
    bands, truth = model.coefficients(x := np.linspace(-1.5, 1.5, 31)), WELL.drift(x)
    assert ((bands.drift_low < truth) & (truth < bands.drift_high)).mean() > 0.8


@pytest.mark.parametrize(
    ("start", "target", "reason"), [(1, "x > 2.5", "never reached"), (-3, "x > 0", "start")]
)
def test_an_answer_beyond_the_data_says_so(start, target, reason):
    with pytest.warns(UserWarning, match=reason):
        assert reason in learned_well().passage_time([start], target).attrs["warning"]


def test_hidden_variables_need_not_be_named():
    record = SDE.catalogue("langevin", depth=0).simulate(1000, 0.005, every=20, threads=1).values[0, :, 0]
    model = unchecked_fit(record, dt=0.1)
    assert len(model.variables) == 2
    found = model.response(["1"]).isel(variable=0)
    assert 0.5 < found.mean_low < 1 < found.mean_high < 1.5


def test_separate_pairs_and_known_systems_have_no_intervals():
    x = ou(1000, 0.1)[:, None]
    assert not mode_count(Linear().fit(Samples(("x",), x[:-1], np.diff(x, axis=0) / 0.1, 0.1), None))
    assert "variance_low" not in WELL.statistics()
    with pytest.raises(InputError, match="not fitted"):
        WELL.error_budget()


def test_fit_and_ask_give_the_answers_that_python_does(tmp_path):
    path = write_csv(tmp_path / "well.csv", x=well_record()[:10_000, 0])
    asked = "--lags", 1, "--forcing", "min(x,9)", "--passage", "-1:x > 1", "--observable", "warm=x >= 1"
    printed = command(path, "--dt", 0.05, "--out", tmp_path / "fit", *asked)
    summary, model = summary_in(tmp_path / "fit"), ergodrift.load(tmp_path / "fit/model.nc")
    answers = summary["answers"]
    assert answers["passages"][0]["high"] == pytest.approx(model.passage_time([-1], "x > 1").time_high.item())
    assert answers["responses"][0]["rows"][1]["value"] == pytest.approx(
        model.response(["x"]).variance.item(), rel=1e-3
    )
    assert summary["statistics"][1]["low"] == pytest.approx(model.statistics([1]).variance_low.item())
    page = (tmp_path / "fit/report.html").read_text(encoding="utf-8")
    assert all(words in page for words in ("Error budget", "Metastable states", "x &gt; 1", "response-1"))
    assert "Passage times" in printed
    again = CliRunner().invoke(app, ["ask", str(tmp_path / "fit/model.nc"), "--json", *map(str, asked)])
    assert json.loads(again.output) == answers


@pytest.mark.parametrize(
    "option", [("--passage", "x > 1"), ("--observable", "x >= 1"), ("--forcing", "1,1"), ("--accuracy", "0")]
)
def test_badly_put_questions_are_refused(option, tmp_path):
    WELL.save(tmp_path / "model.nc")
    with pytest.raises(InputError):
        CliRunner().invoke(app, ["ask", str(tmp_path / "model.nc"), *option], catch_exceptions=False)


def test_a_new_question_in_the_workflow_learns_nothing_again(tmp_path):
    write_series(tmp_path / "series.csv")

    def study(**questions):
        return {
            "data": {"mine": {"files": ["series.csv"], "questions": questions}},
            "learners": {"linear": {"method": "linear"}},
        }

    run_here(tmp_path, study())
    ran = run_here(tmp_path, study(forcings=[[1]]))[1]
    assert [job.rule for job in ran] == ["assess_series"]
    (found,) = json.loads(artifacts.read(tmp_path / ran[0].output).attrs["answers"])["responses"]
    # x₊ = 0.8 x + ξ at a step of 0.5 relaxes at the rate 0.4.
    assert found["rows"][0]["low"] < 2.5 < found["rows"][0]["high"]


def test_all_the_models_behind_an_interval_share_one_kernel():
    model = unchecked_fit(np.column_stack([ou(2000, 0.1, seed=k) for k in range(5)]), dt=0.1).dynamics
    sources = []

    def statistic(nearby):
        sources.append(write_program([nearby], 0.01, None, Layout.LANES).source)
        return {"mean": np.zeros((2, 5))}

    reaches(
        statistic,
        QuadratureRule.sampled(model, np.random.default_rng(0).standard_normal((64, 5)), 1.0),
        {},
        8,
    )
    assert len(sources) > 8
    assert len(set(sources)) == 1
