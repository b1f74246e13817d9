import subprocess
import sys
from pathlib import Path

import netCDF4
import numpy as np
import pytest
import xarray as xr

import ergodrift
from ergodrift.files.seal import seal
from ergodrift.models.dynamics import from_expressions
from ergodrift.storage import artifacts, datasets
from ergodrift.storage.schema import FORMAT_VERSION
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
    [("tanh(x)", "__import__('os').getcwd()"), ('"formulas"', '"Path"'), ('["v", ', "[")],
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
    ("attributes", "message"),
    [
        ({}, "not written by"),
        ({"format_version": "1"}, "not written by"),
        ({"format_version": 0}, "not written by"),
        ({"format_version": FORMAT_VERSION + 1}, "Upgrade"),
    ],
)
def test_other_files_are_named_for_what_they_are(saved, attributes, message):
    xr.Dataset(attrs=attributes).to_netcdf(saved)
    with pytest.raises(ergodrift.InputError, match=message):
        ergodrift.load(saved)


def test_a_cut_file_is_refused(saved):
    saved.write_bytes(saved.read_bytes()[:-100])
    with pytest.raises(ergodrift.InputError, match=r"model\.nc"):
        ergodrift.load(saved)


def test_a_small_file_that_declares_a_huge_array_is_refused(saved):
    with netCDF4.Dataset(saved, "w") as file:
        file.format_version = FORMAT_VERSION
        file.createVariable("start", "f8", file.createDimension("variable", 10**12), chunksizes=[1024])
    seal(saved)
    with pytest.raises(ergodrift.InputError, match="bytes that it does not hold"):
        ergodrift.load(saved)


def test_saving_and_loading_import_nothing_of_the_pipeline(saved):
    code = "import sys, ergodrift; ergodrift.load(sys.argv[1]).save(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, saved], text=True).split()
    assert "ergodrift.storage.schema" in modules
    assert "ergodrift.pipeline" not in modules


@pytest.mark.parametrize(
    "name", ["auto_hidden", "auto_kernel", "auto_positive", "linear", "relu", "spectral", "terms", "written"]
)
def test_models_open_with_the_coefficients_that_their_files_hold(name):
    """These files also hold states, and the coefficients that the model had there when it was saved."""
    path = Path(__file__).parent / f"format_1/{name}.nc"
    model, stored = ergodrift.load(path), xr.load_dataset(path)
    np.testing.assert_allclose(
        model.drift(stored["check_state"]), stored["check_drift"], rtol=1e-7, atol=1e-9
    )
    np.testing.assert_allclose(
        model.diffusion(stored["check_state"]), stored["check_diffusion"], rtol=1e-7, atol=1e-9
    )
