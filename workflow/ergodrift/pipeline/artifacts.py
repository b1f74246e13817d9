"""Self-describing NetCDF files."""

import json
import os
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import xarray as xr

from ergodrift import __version__
from ergodrift.errors import InputError
from ergodrift.models import storage
from ergodrift.models.dynamics import Dynamics
from ergodrift.pipeline.atomic import replacing

FORMAT_VERSION = 1
_LIBRARIES = ("numpy", "scipy", "numba", "xarray", "netCDF4")


def provenance(stage: str, **details: Any) -> dict[str, Any]:
    """The attributes that every artifact carries. Structured values are JSON."""
    versions = {"ergodrift": __version__} | {name: version(name) for name in _LIBRARIES}
    described = {"versions": versions} | details
    encoded = {
        name: value if isinstance(value, str) else json.dumps(value) for name, value in described.items()
    }
    return {"format_version": FORMAT_VERSION, "stage": stage} | encoded


def write(dataset: xr.Dataset, path: Path, attributes: Mapping[str, Any]) -> None:
    """Arrays get checksums, so that a damaged file fails to read and never gives wrong numbers."""
    numeric = {
        name: array
        for name, array in dataset.data_vars.items()
        if array.dtype.kind in "fiu" and array.size > 1
    }
    encoding = {name: {"fletcher32": True, "chunksizes": _chunks(array)} for name, array in numeric.items()}
    with replacing(path) as partial:
        dataset.assign_attrs(attributes).to_netcdf(partial, engine="netcdf4", encoding=encoding)


def _chunks(array: xr.DataArray) -> tuple[int, ...]:
    """Whole rows of about a megabyte, so that one replicate can be read without the others."""
    chunks, room = [], 2**17
    for length in reversed(array.shape):
        pieces = -(-length // max(1, room))
        chunks.append(-(-length // pieces))
        room //= length
    return tuple(reversed(chunks))


def open_artifact(path: str | os.PathLike[str]) -> xr.Dataset:
    """Open lazily. Close it after use."""
    try:
        dataset = xr.open_dataset(Path(path).absolute(), engine="netcdf4", decode_times=False, cache=False)
    except OSError as error:
        raise InputError(f"{path}: cannot be read as NetCDF ({error.strerror or error}).") from None
    if (found := dataset.attrs.get("format_version")) != FORMAT_VERSION:
        dataset.close()
        cause = "was not written by ergodrift" if found is None else f"has format {found}. Upgrade ergodrift"
        raise InputError(f"{path}: this file {cause}.")
    return dataset


def read(path: str | os.PathLike[str]) -> xr.Dataset:
    with open_artifact(path) as dataset:
        try:
            return dataset.load()
        except RuntimeError as error:
            raise InputError(f"{path}: this file is damaged ({error}).") from None


def save_model(model: Dynamics, path: Path) -> None:
    write(storage.to_dataset([model]), path, provenance("model"))


def load_models(path: str | os.PathLike[str]) -> list[Dynamics]:
    dataset = read(path)
    with InputError.at(str(path)):
        return storage.from_dataset(dataset)
