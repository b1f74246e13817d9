"""Python gets what the command gets."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sympy
from matplotlib.figure import Figure

import ergodrift
from ergodrift import SDE, FitWarning, InputError
from fit_cases import command, ou, summary_in, write_csv

OU = SDE(["x"], ["-k*x"], [["s"]], {"k": 2, "s": 0.5})
NOISY = ou(20_000, 0.05) + 0.3 * np.random.default_rng(1).standard_normal(20_000)
pytestmark = pytest.mark.filterwarnings("error::ergodrift.FitWarning")


@pytest.fixture(scope="module")
def good():
    return ergodrift.fit(NOISY, dt=0.05, model=OU, measurement_noise="auto")


def test_a_right_model_is_good_and_raises_no_warning(good):
    assert (good.verdict.grade, good.verdict.findings) == ("good", [])
    good.statistics()


def test_a_flawed_model_warns_as_the_command_does_and_again_when_it_is_asked(tmp_path):
    file = write_csv(tmp_path / "noisy.csv", x=NOISY)
    with pytest.warns(FitWarning, match="residuals are not white"):
        model = ergodrift.fit(file, dt=0.05, learner="linear")
    printed = command(file, "--dt", 0.05, "--learner", "linear", "--out", tmp_path / "command")
    assert printed.startswith(model.summary())
    assert model.report(tmp_path / "python").is_file()
    assert summary_in(tmp_path / "python") == summary_in(tmp_path / "command")

    loaded = ergodrift.load(tmp_path / "command/model.nc")
    assert (
        loaded.verdict.findings
        == model.verdict.findings
        == summary_in(tmp_path / "python")["verdict"]["findings"]
    )
    for ask in loaded.statistics, loaded.response, lambda: loaded.passage_time([0], "x > 1"):
        with pytest.warns(FitWarning, match="in doubt.*whiteness") as caught:
            ask()
        assert caught[0].filename == __file__


def test_jumps_put_passages_in_doubt_but_not_the_law():
    kicks = np.random.default_rng(0).standard_normal(20_000) * (np.arange(20_000) % 50 == 0)
    with pytest.warns(FitWarning, match="not Gaussian"):
        model = ergodrift.fit(ou(20_000, 0.05, kicks=0.7 * kicks), dt=0.05, learner="linear")
    model.statistics()
    with pytest.warns(FitWarning, match="normality"):
        model.passage_time([0], "x > 1")


def test_a_random_walk_warns_unless_the_checks_are_skipped():
    walk = np.random.default_rng(0).standard_normal(2000).cumsum()
    with pytest.warns(FitWarning, match="does not show that the system settles"):
        assert ergodrift.fit(walk).verdict.grade == "not stationary"
    assert ergodrift.fit(walk, check=False).verdict is None


def test_an_equation_that_cannot_settle_on_a_record_that_does_is_flawed_but_has_its_parameters():
    with pytest.warns(FitWarning):
        model = ergodrift.fit(ou(5000, 0.05), dt=0.05, model=SDE(["x"], [0], [["s"]], {"s": 2}))
    assert model.verdict.grade == "flawed"
    assert model.parameters.loc["s", "estimate"] == pytest.approx(1, abs=4 / 100 + 0.025)


def test_plots_and_reports_need_the_data_and_say_so(good, tmp_path):
    assert isinstance(good.plot(), Figure)
    with pytest.raises(InputError, match="Did you mean 'record'"):
        good.plot("recrod")
    good.save(tmp_path / "model.nc")
    loaded = ergodrift.load(tmp_path / "model.nc")
    assert "standard error" in loaded.summary()
    with pytest.raises(InputError, match="only the result of `fit`"):
        loaded.report(tmp_path / "report")


def test_a_notebook_shows_names_as_text():
    model = ergodrift.fit(pd.DataFrame({"<b>x": ou(2000, 0.1)}), dt=0.1)
    assert "&lt;b&gt;x" in model._repr_html_()
    assert "<b>" not in model._repr_html_()
    assert "k = 2" in OU._repr_html_()


def test_surrogates_have_the_measurement_noise(good):
    records = good.surrogates(50)
    assert records.shape == (50, 20_000, 1)
    steps = np.diff(records.values[..., 0]).var(axis=1)
    assert abs(steps.mean() - np.diff(NOISY).var()) < 4 * steps.std()
    assert good.surrogates(2, length=7).shape == (2, 7, 1)


def test_surrogates_have_the_dates_blanks_and_season_and_no_hidden_variable():
    table = pd.read_csv(Path(__file__).parents[2] / "resources/elnino.csv", comment="#")
    dates = pd.date_range("1950-01-01", periods=len(table), freq="MS")
    data = pd.Series(table.iloc[:, -1].to_numpy(), dates, name="sst").mask(dates.year == 1980)
    with warnings.catch_warnings(action="ignore"):
        records = ergodrift.fit(data).surrogates(200)
    assert records["variable"].values.tolist() == ["sst"]
    assert (records["time"].values == dates.values).all()
    assert (records.isnull().all("path").values[:, 0] == data.isna()).all()
    means = records.squeeze().groupby("time.month").mean()
    assert (
        abs(means.mean("path") - data.groupby(dates.month).mean().to_numpy()) < 4 * means.std("path")
    ).all()


def test_a_written_equation_keeps_its_symbols():
    x, k, s = sympy.symbols("x k s")
    assert OU.to_sympy() == ((x,), sympy.Matrix([-k * x]), sympy.Matrix([[s]]), {k: 2, s: 0.5})


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"family": "kernel"},
        {"learner": "linear"},
        {"learner": "relu", "features": 8},
        {"learner": "spectral", "modes": 4},
    ],
    ids=str,
)
def test_a_learned_model_in_sympy_is_the_model_within_its_data(options):
    paths = SDE(["x"], ["x - x**3"], [["sqrt(0.4 + 0.2*x**2)"]]).simulate(500, interval=0.02)
    model, states = ergodrift.fit(paths, check=False, **options), np.linspace(-1.2, 1.2, 7)
    (x,), drift, noise, _ = model.to_sympy()
    found = np.array([[drift[0].subs(x, at), noise[0].subs(x, at) ** 2] for at in states], dtype=float)
    np.testing.assert_allclose(
        found.T, [model.drift(states)[:, 0], model.diffusion(states)[:, 0, 0]], atol=1e-7
    )
