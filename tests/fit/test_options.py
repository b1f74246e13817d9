"""Options reach the reader and the learner, and bad ones are named."""

import numpy as np
import pytest

from ergodrift.errors import InputError
from ergodrift.fitting import fit_model
from fit_cases import command, ou, write_csv


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"colums": ["x"]}, "colums.*Did you mean 'columns'"),
        ({"learner": "spectrl"}, "learner.*Did you mean 'spectral'"),
        ({"modes": 4}, "modes.*belongs to the learner 'spectral'"),
        ({"learner": "spectral", "modes": 0}, "modes: this should be greater than.*, not '0'"),
        ({"learner": "terms"}, "terms: this is missing"),
        ({"dt": -1}, "dt: this should be greater than 0, not '-1'"),
        ({"season": -1}, "^season: this should be 'auto' or 'none', or greater than 0, not '-1'.$"),
        ({"measurement_noise": {"x": -1}}, "^measurement_noise.x: this should be greater[^:]*$"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_keywords_are_named(options, message):
    with pytest.raises(InputError, match=message):
        fit_model(ou(200, 0.1), **options)


def test_keywords_are_shared_between_reader_and_learner():
    data = np.column_stack([ou(2000, 0.1), ou(2000, 0.1, seed=1)])
    data[100, 1] = -999
    model = fit_model(data, 0.1, columns=2, missing=-999, time_unit="day", learner="spectral", modes=3).model
    assert model.dimension == 1
    assert model.notes["learner"]["modes"] == 3
    assert (model.notes["increments"], model.notes["time_unit"]) == (1997, "day")
    assert model.notes["audit"]["dissipativity_rate"]["value"] > 0


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"x": ou(3, 0.1)}, "only 2 steps"),
        ({"x": ou(99, 0.1), "y": np.ones(99)}, "'y' is constant"),
        ({"x": ou(99, 0.1), "y": ou(99, 0.1)}, "identical"),
    ],
)
def test_records_with_nothing_to_learn_are_refused_and_leave_no_folder(tmp_path, columns, message):
    with pytest.raises(InputError, match=message):
        command(write_csv(tmp_path / "a.csv", **columns), "--out", tmp_path / "fit")
    assert not (tmp_path / "fit").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--lags", "1,soon"], "--lags: 'soon'"),
        (["--lags", "-1"], "--lags"),
        (["--dt", "0"], "dt"),
        (["--dt", "1/0"], "--dt"),
        (["--bounds", "x>0"], "--bounds"),
        (["--bounds", "y=0:"], "bounds.*'y'"),
        (["--set", "seasn=12"], "Did you mean 'season'"),
        (["--set", "bounds={x: [0"], "--set bounds"),
        (["--set", "detrend=perhaps"], "detrend"),
    ],
)
def test_bad_arguments_are_named_and_leave_no_folder(tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        command(write_csv(tmp_path / "a.csv", x=ou(200, 0.1)), "--out", tmp_path / "fit", *arguments)
    assert not (tmp_path / "fit").exists()
