"""Users' own equations: estimates against exact ones, and what is said when there are none."""

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import optimize, stats

import ergodrift
from ergodrift import SDE, ComputationError, FitWarning, InputError, NoInvariantLawError
from ergodrift.inference.scoring import maximise
from examples import real_series, unchecked_fit
from fit_cases import command, ou, summary_in, write_csv
from studies import TINY, run_here, write_series

OU = {"variables": ["x"], "drift": ["-k*x"], "noise": [["s"]], "parameters": {"k": 2, "s": 0.5}}
CKLS = SDE(["r"], ["k*(m - r)"], [["s*r**g"]], parameters={"k": 0.1, "m": 5, "s": 0.5, "g": 0.5})
WELL = SDE(["x"], ["a*x - b*x**3"], [["s"]], {"a": 2, "b": 0.5, "s": 1.4})


def within(model, errors, **truth):
    table = model.parameters.loc[list(truth)]
    return (abs(table["estimate"] - pd.Series(truth)) < errors * table["standard_error"]).all()


def cir_law(before, k, m, s, step):
    scale = s**2 * -np.expm1(-k * step) / (4 * k)
    return 4 * k * m / s**2, before * np.exp(-k * step) / scale, scale


@pytest.fixture(scope="module")
def cir():
    """Exact transitions at a step of 0.6 relaxation times."""
    rng, x = np.random.default_rng(0), [1.0]
    for _ in range(3000):
        freedom, centre, scale = cir_law(x[-1], 1, 1, 0.7, 0.6)
        x.append(scale * rng.noncentral_chisquare(freedom, centre))
    return np.array(x)


def test_cir_agrees_with_the_exact_likelihood(cir):
    def cost(theta):
        freedom, centre, scale = cir_law(cir[:-1], *theta, 0.6)
        return -stats.ncx2.logpdf(cir[1:], freedom, centre, scale=scale).sum()

    exact = optimize.minimize(cost, [1, 1, 0.7], method="Nelder-Mead").x
    model = unchecked_fit(cir, dt=0.6, model=CKLS, fixed=["g"])
    assert model.variables == ["r"]
    assert within(model, 1.5, **dict(zip("kms", exact, strict=True)))


def test_compare_prefers_the_right_equation_and_refuses_other_data(cir):
    vasicek = SDE(["r"], ["k*(m - r)"], [["s"]], {"k": 2, "m": 2, "s": 1})
    models = {
        "vasicek": unchecked_fit(cir, dt=0.6, model=vasicek),
        "cir": unchecked_fit(cir, dt=0.6, model=CKLS, fixed="g"),
    }
    table = ergodrift.compare(models)
    assert table.index.tolist() == ["cir", "vasicek"]
    assert table["weight"].tolist() == pytest.approx([1, 0], abs=1e-9)
    assert table["bic"].tolist() == pytest.approx((3 * np.log(3000) - 2 * table["log_likelihood"]).tolist())
    with pytest.raises(InputError, match="same data"):
        ergodrift.compare(models | {"other": unchecked_fit(cir[1:], dt=0.6, model=vasicek)})
    with pytest.raises(InputError, match="no likelihood"):
        ergodrift.compare(models | {"written": vasicek})


def test_ckls_on_the_ten_year_yield_gives_the_published_noise():
    """pymle 0.0.9, with Kessler's density, finds 0.559·r^0.338 and a log-likelihood of 20273.25."""
    rate = pd.read_csv(real_series("10yrCMrate.csv")).iloc[:-1, -1].to_numpy()
    model = unchecked_fit(rate, dt=1 / 252, model=CKLS)
    assert model.parameters["estimate"][["s", "g"]].tolist() == pytest.approx([0.559, 0.338], abs=1e-3)
    assert 0 <= model.log_likelihood - 20273.25 < 1


@pytest.mark.parametrize("freedom", [np.inf, 8], ids=["Gaussian", "Student's t"])
def test_intervals_cover_whatever_the_law_of_the_noise(freedom):
    """With eight degrees of freedom, the Gaussian information alone would cover σ in 86% of records."""
    rng, count, keep = np.random.default_rng(0), 200, np.exp(-0.2)
    covered = []
    for _ in range(count):
        shocks = (
            rng.standard_normal(3000)
            if freedom == np.inf
            else rng.standard_t(freedom, 3000) * (1 - 2 / freedom) ** 0.5
        )
        x = ou(3000, 0.2, sigma=0, kicks=shocks * np.sqrt((1 - keep**2) / 2))
        table = unchecked_fit(x, dt=0.2, model=OU).parameters
        covered.append((table["low"] < 1) & (table["high"] > 1))
    assert (abs(np.mean(covered, axis=0) - 0.95) < 4 * np.sqrt(0.95 * 0.05 / count)).all()


def test_simulation_removes_the_filter_s_bias_at_a_coarse_step():
    """Uncorrected, σ is 6% low, which is seven standard errors."""
    x = SDE(["x"], ["x - x**3"], [[0.7]]).simulate(5000, 0.001, interval=0.5)
    assert within(unchecked_fit(x, model=WELL), 4, a=1, b=1, s=0.7)


def test_a_step_that_is_too_long_is_named():
    x = SDE(["x"], ["x - x**3"], [[0.7]]).simulate(5000, 0.001, interval=1)
    with pytest.raises(ComputationError, match="step between samples is too long"):
        unchecked_fit(x, model=WELL)


def test_a_wall_is_corrected_for():
    walled = {"variables": ["x"], "bounds": {"x": (0, None)}}
    x = SDE(drift=[-1], noise=[[1]], **walled).simulate(500, 0.0005, interval=0.05)
    model = unchecked_fit(x, model=SDE(drift=["-g"], noise=[["s"]], parameters={"g": 2, "s": 2}, **walled))
    assert within(model, 4, g=1, s=1)


def test_an_angle_with_measurement_noise():
    ring = {"variables": ["a"], "periods": {"a": (-np.pi, np.pi)}}
    a = SDE(drift=["0.5 + sin(a)"], noise=[[0.8]], **ring).simulate(1000, 0.001, interval=0.1).values.ravel()
    a = (a + 0.15 * np.random.default_rng(0).standard_normal(len(a)) + np.pi) % (2 * np.pi) - np.pi
    sde = SDE(drift=["w + k*sin(a)"], noise=[["s"]], parameters={"w": 1, "k": 0.5, "s": 0.4}, **ring)
    assert within(unchecked_fit(a, dt=0.1, model=sde, measurement_noise=0.15), 4, w=0.5, k=1, s=0.8)


def test_an_equation_without_an_invariant_law_still_gets_its_parameters():
    x = np.exp(np.cumsum(np.random.default_rng(0).normal((0.1 - 0.02) / 252, 0.2 / 252**0.5, 10_000)))
    model = unchecked_fit(x, dt=1 / 252, model=SDE(["x"], ["m*x"], [["s*x"]], {"m": 0, "s": 1}))
    assert within(model, 4, m=0.1, s=0.2)
    with pytest.raises(NoInvariantLawError):
        model.statistics()


def test_parameters_that_the_data_cannot_tell_apart_are_named_and_not_estimated():
    sde = SDE(["x"], ["-a*b*x"], [["s"]], {"a": 2, "b": 1, "s": 0.5})
    with pytest.warns(FitWarning, match="cannot tell a and b apart"):
        model = unchecked_fit(ou(5000, 0.1), dt=0.1, model=sde)
    assert model.parameters.loc[["a", "b"]].isna().all(axis=None)
    plain = unchecked_fit(ou(5000, 0.1), dt=0.1, model=OU)
    assert model.parameters.loc["s"].tolist() == pytest.approx(plain.parameters.loc["s"].tolist(), rel=1e-4)
    assert model.aic == pytest.approx(plain.aic, abs=1e-3)


@pytest.mark.parametrize(
    ("size", "time", "start"), [(0.02, 1, (100, 0, 10)), (0.02, 1, (1e-4, 49, 1e-6)), (1e6, 1e-8, (1, 1, 1))]
)
def test_starting_values_may_be_far_off(size, time, start):
    sde = SDE(["x"], ["k*(m - x)"], [["s"]], dict(zip("kms", start, strict=True)))
    model = unchecked_fit(50 + size * ou(3000, 0.1), dt=0.1 * time, model=sde)
    assert within(model, 4, k=1 / time, m=50, s=size / time**0.5)


def test_a_parameter_without_effect_is_named():
    with pytest.warns(FitWarning, match="say nothing of z"):
        unchecked_fit(ou(3000, 0.1), dt=0.1, model=OU | {"parameters": {"k": 1, "s": 1, "z": 3}})


def test_a_noise_keeps_the_sign_of_its_starting_value(monkeypatch):
    def mirrored(likelihood, theta, record=None):
        return maximise(likelihood, theta * [1, -1], record)

    monkeypatch.setattr("ergodrift.inference.estimation.maximise", mirrored)
    assert within(unchecked_fit(ou(5000, 0.1), dt=0.1, model=OU), 4, k=1, s=1)


def test_a_fit_that_does_not_converge_gives_no_estimates(monkeypatch):
    monkeypatch.setattr("ergodrift.inference.scoring._MOST_PASSES", 1)
    with pytest.raises(ComputationError, match=r"did not converge.* s \(at"):
        unchecked_fit(ou(5000, 0.1), dt=0.1, model=OU)


def test_variables_meet_columns_by_name_and_the_rest_are_hidden():
    equation = {"variables": ["y", "x"], "drift": ["-r*y", "y - x"], "noise": [["q", 0], [0, "s"]]}
    paths = SDE(**equation, parameters={"r": 0.2, "q": 0.5, "s": 0.4}).simulate(2000, 0.002, interval=0.2)
    data = pd.DataFrame({"other": ou(10_001, 1), "x": paths.values[0, :, 1], "more": ou(10_001, 1, seed=1)})
    model = unchecked_fit(data, dt=0.2, model=SDE(**equation, parameters={"r": 0.4, "q": 1, "s": 0.2}))
    assert model.variables == ["x", "y"]
    assert within(model, 4, r=0.2, q=0.5, s=0.4)


@pytest.mark.parametrize("pattern", ["one row in ten", "in turn", "one after the other"])
def test_no_row_need_be_whole(pattern, tmp_path):
    truth = {"a": 1, "c": 0.5, "s": 0.7, "r": 1}
    sde = SDE(["x", "y"], ["y - a*x", "-c*y"], [["s", 0], [0, "r"]], truth)
    values, row = sde.simulate(800, interval=0.2).values[0], np.arange(4001)
    blank = {
        "one row in ten": (row < 0, row % 10 > 0),
        "in turn": (row % 2 == 0, row % 2 == 1),
        "one after the other": (row < 2000, row >= 2000),
    }[pattern]
    table = pd.DataFrame(np.where(np.transpose(blank), np.nan, values), columns=["x", "y"])
    model = ergodrift.fit(table, 0.2, model=sde)
    assert within(model, 3.5, **truth)
    assert not model.verdict.failed
    assert np.array_equal(np.isnan(model.surrogates()[0]), table.isna())
    assert model.report(tmp_path).exists()
    with pytest.raises(InputError, match="An equation of your own"):
        ergodrift.fit(table, 0.2)


FORCED = "dx = (c*y - a*x^3) dt + s dW1; dy = -b*y dt + q dW2; a = 1, b = 1, c = 1, s = 0.3, q = 1.5"


@pytest.mark.parametrize(
    ("drift", "noise", "start"),
    [(["-k*x"], [["s"]], [8]), (["-k*x"], [["s"]], [0]), (["v", "-x - k*v"], [[0], ["s"]], [0, 0])],
)
def test_tracks_that_are_released_from_one_state_bias_nothing(drift, noise, start):
    truth = {"k": 0.5, "s": 0.9}
    sde = SDE(["x", "v"][: len(start)], drift, noise, truth)
    x = sde.simulate(4, 0.002, paths=500, every=100, start=start).values[..., 0]
    x = x + 0.1 * np.random.default_rng(0).standard_normal(x.shape)
    table = pd.DataFrame(
        {"track": np.arange(500).repeat(21), "t": np.tile(0.2 * np.arange(21), 500), "x": x.ravel()}
    )
    assert within(ergodrift.fit(table, model=sde, measurement_noise="auto", check=False), 3.5, **truth)


def test_many_short_tracks_do_not_bias_a_hidden_variable():
    tracks = SDE(FORCED).simulate(16.1, step=0.002, paths=500, every=50).values[:, -12:, 0]
    assert within(unchecked_fit(list(tracks), 0.1, model=FORCED, fixed="c"), 3.5, a=1, b=1, s=0.3, q=1.5)


def test_the_unit_of_a_hidden_variable_is_not_determined():
    x = SDE(FORCED).simulate(400, interval=0.1).values[0, :, 0]
    with pytest.warns(FitWarning, match="cannot tell c and q apart"):
        model = unchecked_fit(x, 0.1, model=FORCED)
    assert within(model, 3.5, a=1, b=1, s=0.3)


def test_free_tracks_have_the_exact_likelihood_from_any_start():
    text, step = "dx = v dt; dv = -g*v dt + s dW; g = 1, s = 1", 0.2
    tracks = SDE(text).simulate(11.4, step=0.002, paths=300, every=100).values[:, -8:, 0]
    for start in {"g": 2, "s": 0.5}, {"g": 0.5, "s": 2}:
        model = unchecked_fit(list(tracks), step, model=SDE(text, parameters=start))
        (g, s), lags = model.parameters["estimate"], step * np.abs(np.subtract.outer(*[np.arange(7)] * 2))
        # The increments' covariance is the second difference of half the mean square displacement.
        halves = [
            s**2 / (2 * g**3) * (g * t + np.expm1(-g * t)) for t in (lags + step, lags, abs(lags - step))
        ]
        exact = stats.multivariate_normal(cov=halves[0] - 2 * halves[1] + halves[2]).logpdf(np.diff(tracks))
        assert model.log_likelihood == pytest.approx(exact.sum(), abs=1e-5)


def test_a_parameter_at_a_jump_is_refused():
    text = "dx = (h*(x > c) - x) dt + dW; h = 1, c = 0"
    with pytest.raises(InputError, match="c stands in a comparison"):
        unchecked_fit(x := ou(2000, 0.1), 0.1, model=text)
    assert within(unchecked_fit(x, 0.1, model=text, fixed="c"), 3.5, h=0)


def test_blanks_do_not_hide_that_a_record_settles():
    """200 relaxation times put Dickey and Fuller's statistic near −10, far past the limit of −3."""
    for seed in range(8):
        x = np.where(np.random.default_rng(seed).random(2000) < 0.7, np.nan, ou(2000, 0.1, seed=(seed, 1)))
        assert unchecked_fit(x, 0.1, model=OU).notes["stationary"]


def test_the_command_reads_equations_as_text(tmp_path):
    (tmp_path / "ou.txt").write_text("dx = −k·x dt + s dW\r\nk = 2, s = 0.5\r\n", encoding="utf-8-sig")
    path = write_csv(tmp_path / "x.csv", x=ou(2000, 0.1))
    command(path, "--dt", 0.1, "--model", tmp_path / "ou.txt", "--out", tmp_path / "fit")
    assert within(ergodrift.load(tmp_path / "fit/model.nc"), 3.5, k=1, s=1)


def test_the_intervals_of_statistics_follow_from_those_of_the_parameters(tmp_path):
    unchecked_fit(ou(20_000, 0.1), dt=0.1, model=OU).save(tmp_path / "model.nc")
    model = ergodrift.load(tmp_path / "model.nc")
    found, rate = model.statistics([1.0]).squeeze(), model.parameters.loc["k"]
    ends = [found[f"autocorrelation{end}"].item() for end in ("_high", "", "_low")]
    assert ends == pytest.approx(
        np.exp(-rate[["low", "estimate", "high"]]).tolist(), abs=0.1 * rate["standard_error"]
    )
    assert model.passage_time([0], "x > k")["time_high"] > model.passage_time([0], "x > k")["time_low"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fixed": ["kk"]}, "Did you mean 'k'"),
        ({"exposure": 2}, "exposure"),
        ({"model": OU | {"noise": [[0]]}}, "noise reaches every measured variable"),
        ({"model": OU | {"drift": ["-k*log(x)"]}}, "defined on the data"),
        ({"model": OU | {"bounds": {"x": (0, None)}}}, "outside its bounds"),
        ({"learner": "linear"}, "belongs to the learner 'equation'"),
    ],
)
def test_a_wrong_request_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        unchecked_fit(ou(500, 0.1), dt=0.1, **{"model": OU} | options)


def test_the_command_fits_averaged_noisy_samples_and_checks_them_alike(tmp_path):
    x = ou(64 * 5000, 1 / 64).reshape(-1, 64).mean(axis=1)
    (tmp_path / "equation.yaml").write_text(yaml.safe_dump(OU))
    file, options = write_csv(tmp_path / "level.csv", level=x), ["--exposure", "1", "--out", tmp_path / "fit"]
    printed = command(file, "--dt", "1", "--model", tmp_path / "equation.yaml", *options)
    summary, model = summary_in(tmp_path / "fit"), ergodrift.load(tmp_path / "fit/model.nc")
    assert summary["verdict"]["grade"] == "good"
    assert within(model, 4, k=1, s=1)
    assert [row["estimate"] for row in summary["model"]["parameters"]] == model.parameters[
        "estimate"
    ].tolist()
    assert "standard error" in printed
    assert "standard error" in (tmp_path / "fit/report.html").read_text(encoding="utf-8")


def test_a_study_fits_an_equation_to_systems_and_to_series(tmp_path):
    write_series(tmp_path / "series.csv")
    tanh = OU | {"drift": ["-k*x + c*tanh(x)"], "parameters": {"k": 2, "c": 1, "s": 2}}
    terms = {"method": "terms", "terms": ["x", "tanh(x)"]}
    learners = {"learners": {"own": {"method": "equation", "model": tanh}, "terms": terms}}
    folder, _ = run_here(tmp_path, TINY | learners)
    # For steps of the chain, maximum likelihood is least squares.
    own, regressed = (
        rows["epsilon"].tolist() for _, rows in pd.read_csv(folder / "errors.csv").groupby("learner")
    )
    assert own == pytest.approx(regressed, abs=1e-4)
