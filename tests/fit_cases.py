"""Series from exact transitions, and ways to fit them, for the tests of `ergodrift fit`."""

import json
from dataclasses import replace

import numpy as np
from scipy.signal import lfilter
from typer import Typer
from typer.testing import CliRunner

from ergodrift.cli.fit import fit
from ergodrift.fitting import configure, learn_series
from ergodrift.learn.samples import Samples
from ergodrift.models.dynamics import from_expressions
from ergodrift.models.fit import DataSummary, Fit
from ergodrift.models.observation import Observation
from ergodrift.series.options import ReadOptions
from ergodrift.series.read import read
from ergodrift.validation.assess import assess


def ou(count, step, rate=1.0, sigma=1.0, seed=0, kicks=0):
    """dX = −rate·X dt + sigma dW, from its invariant law."""
    keep, spread = np.exp(-rate * step), sigma / np.sqrt(2 * rate)
    noise = spread * np.random.default_rng(seed).standard_normal(count)
    noise[1:] *= np.sqrt(1 - keep**2)
    return lfilter([1], [1, -keep], noise + kicks)


def series_of(data, dt, **options):
    return read(data, ReadOptions(dt=dt, **options))


def fitted(data, dt, learner="linear", lags=(), **options):
    """The model and its assessment."""
    reading, chosen = configure(learner, {"dt": dt} | options)
    series = read(data, reading)
    model = learn_series(Samples.from_series(series), chosen, 0)
    return model, assess(model, series, lags, 0)


def written(variables, drift, noise, step, periods=None, observed=None, measurement_noise=None, **facts):
    """A model given by hand, as if `auto` had learned it."""
    model = from_expressions(variables, drift, noise, step=step, periods=periods)
    errors = np.array(measurement_noise or [0] * (observed or len(variables)), float)
    data = DataSummary(step, 1, "second", {}, (), model.start[None])
    return replace(
        model,
        fit=Fit(
            {"method": "auto"}, 1, observation=Observation(errors), audit={}, data=data, complexity=0, **facts
        ),
    )


def failures(assessment):
    return set(assessment["check"].values[assessment["check_failed"].any("variable").values].tolist())


def write_csv(path, **columns):
    header = ",".join('"{}"'.format(name.replace('"', '""')) for name in columns)
    np.savetxt(
        path,
        np.column_stack(list(columns.values())),
        "%.9g",
        ",",
        header=header,
        comments="",
        encoding="utf-8",
    )
    return path


def command(*arguments):
    """What the command prints. Its errors are raised."""
    app = Typer()
    app.command()(fit)
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def summary_in(folder):
    def refuse(word):
        raise ValueError(f"{word} is not JSON")

    return json.loads((folder / "summary.json").read_text(encoding="utf-8"), parse_constant=refuse)
