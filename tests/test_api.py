"""The Python interface, called as people call it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import ergodrift
from ergodrift import SDE, InputError
from ergodrift.models.fit import Fit
from ergodrift.models.observation import Observation
from examples import unchecked_fit

LINE = SDE(["x"], ["-x"], [[1]])
PLANE = SDE(["x", "y"], ["-x", "-3*y"], np.eye(2))


@pytest.fixture(scope="module")
def path():
    return LINE.simulate(200, 0.1)


@pytest.mark.parametrize(
    ("call", "place"),
    [
        (lambda: SDE(["x", "y"], {"x": "-x", "y": "-y"}, np.eye(2)), "drift must be a list"),
        (lambda: SDE({"x", "y"}, ["-x", "-y"], np.eye(2)), "variables must be a list"),
        (lambda: SDE(["x"], ["-a*x"], [[1]], parameters={"a": "b"}), "parameters: a"),
        (lambda: SDE(["x"], ["-a*x"], [[1]], parameters=[1]), "parameters"),
        (lambda: SDE(["x"], ["-x"], [[1]], start=[[1]]), "start"),
        (lambda: SDE(["x"], ["-x"], [[1]], bounds=(0, None)), "bounds"),
        (lambda: SDE(["x"], ["-x"], [[1]], bounds={"x": (np.inf, None)}), "lower end"),
        (lambda: SDE(["x"], ["-x"], [[1]], bounds={"x": (0, 1)}, periods={"x": (0, 2)}), "both"),
        (lambda: SDE.catalogue("lorenz96", dimension=4.5), "dimension"),
        (lambda: LINE.drift([[1], [2, 3]]), "x must be"),
        (lambda: LINE.simulate(None), "duration"),
        (lambda: LINE.simulate(1, 0.1, seed=None), "seed"),
        (lambda: LINE.simulate(1e30, 1e-30), "GB"),
        (lambda: LINE.simulate(1e300, 1e-300), "duration"),
        (lambda: LINE.simulate(10**400), "duration"),
        (lambda: LINE.simulate(1e30, interval=1e29), "limit"),
        (lambda: LINE.simulate(1, interval=2), "interval"),
        (lambda: LINE.simulate(1, interval=0.1, every=2), "every"),
        (lambda: LINE.simulate(1, 0.03, interval=0.1), "does not divide"),
        (lambda: LINE.statistics(step=1e-300), "step"),
        (lambda: LINE.statistics(step=1e-30), "lost in rounding"),
        (lambda: LINE.statistics(step=1e-30, method="simulation"), "lost in rounding"),
        (lambda: LINE.statistics([1e30], "simulation"), "lags"),
        (lambda: LINE.statistics(duration=1e30), "duration"),
        (lambda: SDE(["x"], ["-1e300*x"], [[1]]).statistics(), "other units"),
        (lambda: LINE.statistics(lags="a"), "lags"),
        (lambda: LINE.statistics(method=None), "method"),
        (lambda: LINE.statistics(observables=["x^2"]), "observables"),
        (lambda: LINE.response(forcing={"x": "1"}), "forcing"),
        (lambda: LINE.passage_time([0], "x > 1", path=3), "Did you mean 'paths'"),
        (lambda: LINE.save("."), "folder"),
        (lambda: ergodrift.load(None), "path"),
    ],
)
def test_a_wrong_argument_is_refused_by_name(call, place):
    with pytest.raises(InputError, match=place):
        call()


@pytest.mark.parametrize(
    ("options", "place"),
    [
        ({"dt": 1e300}, "another unit"),
        ({"dt": 1e-300, "learner": "linear"}, "another unit"),
        ({"stride": 10**30}, "stride"),
        ({"stride": 10**6}, "stride"),
        ({"measurement_noise": 1e200}, "more than x can hold"),
        ({"measurement_noise": 100}, "more than x can hold"),
        ({"measurement_noise": 0.5}, "steps allow for errors of up to 0.2"),
        ({"periodic": {"x": (0, 1e300)}}, "length of x"),
        ({"learner": "spectral", "bandwidth": 1e-300}, "bandwidth"),
        ({"learner": "relu", "ridge": 1e300}, "ridge"),
    ],
)
def test_an_absurd_setting_of_a_fit_is_refused_by_name(path, options, place):
    with pytest.raises(InputError, match=place):
        unchecked_fit(path, **options)


def test_numpy_numbers_are_saved_and_the_home_folder_is_understood(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    SDE(["x"], ["-a*x"], [[1]], parameters={"a": np.int64(2)}, step=np.float32(0.5)).save("~/model.nc")
    assert [file.name for file in tmp_path.iterdir()] == ["model.nc"]
    assert ergodrift.load("~/model.nc").drift([1.0]).item() == -2


def test_labelled_states_count_by_their_labels():
    frame = pd.DataFrame({"y": [1.0], "x": [2.0]})
    for given in frame, frame.iloc[0], xr.DataArray(frame, dims=["point", "variable"]):
        assert PLANE.drift(given).tolist() == [[-2, -3]]
        assert PLANE.simulate(1, 0.01, start=given).values[0, 0].tolist() == [2, 1]


def test_a_start_may_leave_out_hidden_variables():
    model = SDE(["x", "v"], ["v", "-x - v"], [[0], [1]], start=[0, 0.25])
    model.dynamics = replace(model.dynamics, fit=Fit({}, 1, observation=Observation(np.zeros(1))))
    first = model.simulate(1, 0.01, paths=2, start=[[1], [2]]).values[:, 0]
    assert first.tolist() == [[1, 0.25], [2, 0.25]]


def test_an_angle_starts_within_its_range():
    ring = SDE(["a"], [0], [[1]], periods={"a": (0, 360)})
    assert ring.simulate(1, 0.1, start=[-90]).values[0, 0, 0] == 270


def test_a_fit_of_simulated_paths_keeps_their_variable(path, tmp_path):
    path.to_netcdf(tmp_path / "paths.nc")
    for data in path, path.sel(variable="x"), tmp_path / "paths.nc":
        assert unchecked_fit(data, learner="linear").variables == ["x"]


@pytest.mark.parametrize(
    ("column", "typed"), [("Nino3.4", "Nino3.4"), ("level (m)", "level"), ("2m temp", "2m temp")]
)
def test_questions_and_terms_can_name_any_column(path, column, typed):
    def passage(column, typed):
        data = pd.DataFrame({column: path.values.ravel()})
        model = unchecked_fit(data, dt=0.1, learner="terms", terms=[1, typed])
        return model.passage_time([0], f"{typed} > 1", intervals=False).time.item()

    assert passage(column, typed) == passage("x", "x")
