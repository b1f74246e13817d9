"""Files of every released format open whole, with the answers that the release gave (see `make.py`)."""

import json
import re
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import ergodrift
from ergodrift.models.circles import wrapped
from ergodrift.models.parts import Part
from ergodrift.storage import artifacts, migration
from ergodrift.storage.schema import FORMAT_VERSION

HERE = Path(__file__).parent
FILES = sorted(HERE.glob("format_*/*.nc"))
# On another processor, 0.1.0 itself moves these models' interval ends, by up to this share of their reach.
# Rounding picks other random directions in the first two, and enters finite differences in the rest.
ROUNDING_MOVES_INTERVALS = {"auto_coloured": 0.1, "linear_plane": 0.05}
ROUNDING_MOVES_INTERVALS |= {"study_learn": 1e-4, "auto_second_order_state_noise": 1e-5}


def plain(value):
    """All that a model holds, found without the schema."""
    if isinstance(value, Part):
        return type(value), {own.name: plain(getattr(value, own.name)) for own in fields(value)}
    if isinstance(value, np.ndarray):
        return value.shape, value.tobytes()
    return tuple(map(plain, value)) if isinstance(value, tuple) else value


def assert_same_coefficients(model, released):
    for name in "variables", "step", "bounds", "periods", "notes":
        assert json.loads(json.dumps(getattr(model.dynamics, name))) == released[name]
    assert model.dynamics.start.tolist() == released["start"]
    found = model.coefficients(released["states"])
    assert found.keys() == released["coefficients"].keys()
    for name, values in released["coefficients"].items():
        np.testing.assert_allclose(found[name], values, rtol=1e-8, atol=1e-9, err_msg=name)


def assert_same_statistics(model, released, intervals_move):
    if (expected := released["statistics"]) is None:
        with pytest.raises(ergodrift.NoInvariantLawError):
            model.statistics()
        return
    found = model.statistics(lags=[0.5])
    assert found.attrs["method"] == released["method"]
    for name, values in expected.items():
        statistic, _, suffix = name.partition("_")
        if intervals_move and suffix in ("low", "high"):
            reach = np.abs(np.subtract(values, expected[statistic]))
            np.testing.assert_array_less(
                np.abs(found[name].values - values), 1e-8 + intervals_move * reach, name
            )
        elif released["method"] == "grid":
            np.testing.assert_allclose(found[name], values, rtol=1e-6, atol=1e-8, err_msg=name)
        elif suffix != "error":
            error = np.hypot(found[f"{statistic}_error"].values, expected[f"{statistic}_error"])
            # An interval's reach comes from short runs, and has no stated error of its own.
            reach = np.abs(np.subtract(values, expected[statistic]))
            gap = found[name].values - values
            if statistic == "mean":  # A mean of −π is one of π.
                gap = wrapped(
                    gap[None], tuple((k, (a - b) / 2, (b - a) / 2) for k, a, b in model.dynamics.angles)
                )[0]
            np.testing.assert_array_less(np.abs(gap), 4 * error + 0.2 * reach, err_msg=name)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_released_model_gives_the_same_answers_as_it_is_and_saved_again(path, tmp_path):
    answers = json.loads(path.with_suffix(".json").read_text())
    for dynamics, released in zip(artifacts.load_models(path), answers, strict=True):
        model = ergodrift.SDE.from_dynamics(dynamics)
        model.save(tmp_path / "model.nc")
        again = ergodrift.load(tmp_path / "model.nc")
        assert artifacts.read(tmp_path / "model.nc").attrs["format_version"] == FORMAT_VERSION
        assert plain(again.dynamics) == plain(dynamics)  # To the last bit, so one set of statistics serves.
        assert_same_coefficients(model, released)
        assert_same_coefficients(again, released)
        assert_same_statistics(again, released, ROUNDING_MOVES_INTERVALS.get(path.stem))


def test_the_files_of_format_1_hold_every_class_that_it_could_name():
    found = set()
    for path in HERE.glob("format_1/*.nc"):
        with xr.open_dataset(path) as dataset:
            found.update(re.findall(r'"kind": "(\w+)", "attributes"', "".join(dataset["structure"].values)))
    # No learner of version 0.1.0 left a sum in its model, and the other two came after it.
    assert migration._FORMAT_1.keys() - found == {"Sum", "OnCircles", "GuardedArcs"}


def test_the_results_of_a_released_study_open():
    path = HERE / "format_1/results/statistics.nc"
    found = artifacts.read(path)
    assert found.attrs["format_version"] == 1
    assert found.identical(xr.load_dataset(path))
    with pytest.raises(ergodrift.InputError, match="not a whole ergodrift model"):
        ergodrift.load(path)


def test_every_earlier_format_has_a_migration():
    assert len(migration.STEPS) == FORMAT_VERSION - 1
