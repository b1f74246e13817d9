from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import ergodrift
from ergodrift.models.dynamics import from_expressions
from ergodrift.storage import artifacts, datasets
from examples import learned, system

STATES = 3 * np.random.default_rng(0).standard_normal((20, 2))


def test_models_of_different_forms_share_a_dataset():
    truth = system("rotating_well")
    models = [learned(truth, "linear"), learned(truth, "terms", terms=[1, "x", "y", "tanh(x)"])]
    models += [learned(truth, "relu", features=n) for n in (8, 20)] + [learned(truth, "spectral")]
    models.append(
        from_expressions(["x", "y"], ["-a*x", "x - y"], [["sqrt(x)"], [0]], {"a": 2}, bounds={"x": (0, None)})
    )
    for model, copy in zip(models, datasets.from_dataset(datasets.to_dataset(models)), strict=True):
        np.testing.assert_array_equal(copy.drift(STATES), model.drift(STATES))
        np.testing.assert_array_equal(copy.diffusion(STATES), model.diffusion(STATES))
        np.testing.assert_array_equal(copy.limits, model.limits)


@pytest.fixture
def saved(tmp_path):
    ergodrift.SDE.catalogue("langevin").save(tmp_path / "model.nc")
    return tmp_path / "model.nc"


@pytest.mark.parametrize(
    ("old", "new"),
    [("tanh(x)", "__import__('os').getcwd()"), ('"Formulas"', '"Path"'), ('{"value": "v"}, ', "")],
)
def test_an_edited_model_is_refused_and_runs_no_code(saved, old, new):
    dataset = xr.load_dataset(saved)
    dataset["structure"] = "replicate", [dataset["structure"].item().replace(old, new)]
    dataset.to_netcdf(saved)
    with pytest.raises(ergodrift.InputError, match="was edited"):
        ergodrift.load(saved)
    artifacts.write(dataset, saved, {})  # With checksums that fit.
    with pytest.raises(ergodrift.InputError, match="not a whole ergodrift model"):
        ergodrift.load(saved)


@pytest.mark.parametrize(
    ("attributes", "message"), [({}, "not written by"), ({"format_version": 99}, "Upgrade")]
)
def test_other_files_are_named_for_what_they_are(saved, attributes, message):
    xr.Dataset(attrs=attributes).to_netcdf(saved)
    with pytest.raises(ergodrift.InputError, match=message):
        ergodrift.load(saved)


def test_a_cut_file_is_refused(saved):
    saved.write_bytes(saved.read_bytes()[:-100])
    with pytest.raises(ergodrift.InputError, match=r"model\.nc"):
        ergodrift.load(saved)


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parent.glob("format_*/*.nc")), ids=lambda path: path.stem
)
def test_models_of_every_released_format_still_open(path):
    """Each file also holds states, and the coefficients that the model had there when it was saved."""
    model, stored = ergodrift.load(path), xr.load_dataset(path)
    np.testing.assert_allclose(
        model.drift(stored["check_state"]), stored["check_drift"], rtol=1e-7, atol=1e-9
    )
    np.testing.assert_allclose(
        model.diffusion(stored["check_state"]), stored["check_diffusion"], rtol=1e-7, atol=1e-9
    )
