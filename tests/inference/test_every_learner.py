"""The likelihood and the table of parameters of models whose form was learned."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ergodrift
from ergodrift import SDE, ComputationError, InputError
from examples import unchecked_fit
from fit_cases import command, ou, summary_in, write_csv

WELL = SDE("dx = (x - x^3) dt + 0.7 dW")


def pair(seed, correlation=0.8, count=2000, step=0.1):
    """Two processes that relax to 5 and −2 at the rate 1, under correlated unit noises."""
    x = np.column_stack([ou(count, step, seed=(seed, k)) for k in range(2)])
    return x @ np.linalg.cholesky([[1, correlation], [correlation, 1]]).T + [5, -2]


@pytest.mark.parametrize("learner", ["linear", "relu", "spectral"])
def test_a_chain_has_the_likelihood_of_its_euler_steps(learner):
    model = unchecked_fit(x := pair(0), 0.1, learner=learner)
    residuals = np.diff(x, axis=0) - 0.1 * model.drift(x[:-1])
    law = stats.multivariate_normal(cov=0.1 * model.diffusion(x[:1])[0])
    assert model.log_likelihood == pytest.approx(law.logpdf(residuals).sum(), abs=0.01)
    assert model.aic + 2 * model.log_likelihood >= 2 * 9 - 1e-9


def test_a_chain_crosses_a_gap_in_whole_steps():
    x = ou(2000, 0.7)
    x[np.random.default_rng(0).random(len(x)) < 0.3] = np.nan
    model, rows = unchecked_fit(x, 0.7, learner="linear"), np.flatnonzero(np.isfinite(x))
    offset, slope = model.parameters["estimate"][["drift[x]: 1", "drift[x]: x"]]
    mean, kept, steps = -offset / slope, 1 + 0.7 * slope, np.diff(rows)
    variance = 0.7 * model.diffusion([0]).item() * (1 - kept ** (2 * steps)) / (1 - kept**2)
    exact = stats.norm(mean + kept**steps * (x[rows[:-1]] - mean), np.sqrt(variance)).logpdf(x[rows[1:]])
    assert model.log_likelihood == pytest.approx(exact.sum(), abs=1e-6)


def test_auto_has_the_exact_likelihood_of_its_linear_model_less_its_season():
    times = 0.5 * np.arange(4000)
    x = ou(4000, 0.5) + np.cos(2 * np.pi * times / 12)
    model = unchecked_fit(x, 0.5, season=12, family="affine", diffusion="constant", measurement_noise=0)
    rest = x - model.dynamics.observation.deterministic(["x"], times)[:, 0]
    rate, mean, noise = -model.drift([1]).item() + (at := model.drift([0]).item()), at, model.diffusion([0])
    kept, mean = np.exp(-0.5 * rate), mean / rate
    exact = stats.norm(mean + kept * (rest[:-1] - mean), np.sqrt(noise.item() * (1 - kept**2) / (2 * rate)))
    assert model.log_likelihood == pytest.approx(exact.logpdf(rest[1:]).sum(), abs=1e-6)
    assert model.aic + 2 * model.log_likelihood == pytest.approx(
        2 * (3 + 2 * model.notes["season"]["harmonics"])
    )


def test_learned_and_written_models_are_compared_alike(tmp_path):
    x = WELL.simulate(1000, interval=0.05).values[0]
    own = SDE("dx = (a*x - b*x^3) dt + s dW; a = 2, b = 2, s = 1")
    models = {"auto": {}, "linear": {"learner": "linear"}, "own": {"model": own}}
    models = {name: unchecked_fit(x, 0.05, **options) for name, options in models.items()}
    models["auto"].save(tmp_path / "auto.nc")
    table = ergodrift.compare(models | {"loaded": ergodrift.load(tmp_path / "auto.nc")})
    assert table.index[-1] == "linear"
    # Twice the gain of one more parameter is χ², which stays below 11 in 999 of 1,000 records.
    assert abs(table["log_likelihood"]["auto"] - table["log_likelihood"]["own"]) < 11 / 2
    assert table.loc["auto"].equals(table.loc["loaded"])
    with pytest.raises(InputError, match="no likelihood"):
        ergodrift.compare({"known": WELL, "own": models["own"]})


def test_the_command_reports_what_python_gives(tmp_path):
    path = write_csv(tmp_path / "pair.csv", time=0.1 * np.arange(2000), a=pair(1)[:, 0], b=pair(1)[:, 1])
    printed = command(path, "--out", tmp_path / "fit")
    model, told = ergodrift.fit(path), summary_in(tmp_path / "fit")["model"]
    assert told["bic"] == model.bic == ergodrift.load(tmp_path / "fit/model.nc").bic
    assert [row["name"] for row in told["parameters"]] == list(model.parameters.index)
    assert "±" in printed


def test_too_many_variables_have_no_likelihood(tmp_path):
    model = unchecked_fit(np.random.default_rng(0).standard_normal((200, 21)), 1, learner="linear")
    with pytest.raises(ComputationError, match="up to 20 variables"):
        _ = model.bic
    model.save(tmp_path / "wide.nc")


@pytest.mark.parametrize("options", [{"family": "affine", "diffusion": "constant"}, {"learner": "linear"}])
def test_standard_errors_are_the_scatter_between_records(options):
    count, tables = 60, []
    for seed in range(count):
        table = unchecked_fit(pair(seed, step=0.05) * [1, 3] - [5, -6], 0.05, **options).parameters
        # A term is named as it is printed, and so with its centre.
        tables.append(table.rename(index=lambda name: name.replace("(", "").split(" -")[0].split(" +")[0]))
    for name in "drift[x1]: x1", "drift[x2]: x1", "noise[x2]", "correlation[x1, x2]":
        rows = pd.DataFrame([table.loc[name] for table in tables if name in table.index])
        ratio = rows["estimate"].std() / rows["standard_error"].mean()
        assert ratio == pytest.approx(1, abs=3.5 / np.sqrt(2 * count)), name


def test_the_centre_has_the_error_of_a_mean():
    table = unchecked_fit(288 + ou(20_000, 0.1, rate=0.5), 0.1).parameters
    # The mean of a record of length T scatters by σ/(rate·√T), and the rate is known to √(2/(rate·T)).
    assert table["standard_error"]["centre[x]"] == pytest.approx(
        2 / np.sqrt(2000), rel=3.5 * np.sqrt(2 / 1000)
    )
    assert abs(table["estimate"]["centre[x]"] - 288) < 3.5 * 2 / np.sqrt(2000)
