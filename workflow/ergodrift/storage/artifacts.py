"""Sealed, self-describing NetCDF files: saved models, and the artifacts of a study."""

import json
import os
import zlib
from collections.abc import Mapping
from importlib.metadata import version
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ergodrift import __version__
from ergodrift.errors import InputError
from ergodrift.files.atomic import replacing
from ergodrift.files.netcdf import open_netcdf, trial_fault, write_netcdf
from ergodrift.files.seal import is_intact, seal
from ergodrift.models.dynamics import Dynamics
from ergodrift.storage import datasets
from ergodrift.storage.schema import FORMAT_VERSION

_LIBRARIES = ("numpy", "scipy", "numba", "xarray", "netCDF4")
# Deflate shrinks nothing by more than a factor of 1032.
_MOST_COMPRESSED = 2000
_REMEDY = "Restore it from a copy, or make it again."


def provenance(stage: str, **details: Any) -> dict[str, Any]:
    """The attributes that every artifact carries. Structured values are JSON."""
    versions = {"ergodrift": __version__} | {name: version(name) for name in _LIBRARIES}
    described = {"versions": versions} | details
    encoded = {
        name: value if isinstance(value, str) else json.dumps(value) for name, value in described.items()
    }
    return {"format_version": FORMAT_VERSION, "stage": stage} | encoded


def write(dataset: xr.Dataset, path: Path, attributes: Mapping[str, Any]) -> None:
    """The seal covers every byte. The variables' checksums outlast a copy by another program."""
    checksums = {str(name): _checksum(variable) for name, variable in dataset.variables.items()}
    with replacing(path) as partial:
        write_netcdf(dataset.assign_attrs(attributes, checksums=json.dumps(checksums)), partial)
        seal(partial)


def open_artifact(path: str | os.PathLike[str]) -> xr.Dataset:
    """Check the whole file, and open it lazily. Close it after use."""
    file = Path(path).absolute()
    try:
        if (intact := is_intact(file)) is False:
            raise InputError(f"{path}: this file is damaged (its checksum is wrong). {_REMEDY}")
        if not intact and (fault := trial_fault(file, "format_version")):
            raise InputError(f"{path}: this file is damaged, or is not NetCDF ({fault}). {_REMEDY}")
        dataset = open_netcdf(file)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error}).") from None
    if fault := _foreign(dataset) or _oversized(dataset, file) or (None if intact else _changed(dataset)):
        dataset.close()
        raise InputError(f"{path}: this file {fault}")
    return dataset


def read(path: str | os.PathLike[str]) -> xr.Dataset:
    with open_artifact(path) as dataset:
        return dataset.load()


def _foreign(dataset: xr.Dataset) -> str | None:
    if not isinstance(found := dataset.attrs.get("format_version"), Real) or not float(found) >= 1:
        return "was not written by ergodrift."
    return None if found in range(FORMAT_VERSION + 1) else f"has format {found}. Upgrade ergodrift."


def _oversized(dataset: xr.Dataset, file: Path) -> str | None:
    """NetCDF can declare an array of any size without storing it, and reading it would fill the memory."""
    if dataset.nbytes > _MOST_COMPRESSED * file.stat().st_size:
        return f"is damaged (it declares {dataset.nbytes:.3g} bytes that it does not hold). {_REMEDY}"
    return None


def _changed(dataset: xr.Dataset) -> str | None:
    """Files of version 0.1.0 have only HDF5's own checksums, which `trial_fault` has tried."""
    for name, checksum in json.loads(dataset.attrs.get("checksums", "{}")).items():
        if name not in dataset.variables or _checksum(dataset.variables[name]) != checksum:
            return f"is damaged, or was edited ({name} is not as it was saved). {_REMEDY}"
    return None


def _checksum(variable: xr.Variable) -> int:
    if (values := variable.values).dtype.kind in "OU":
        return zlib.crc32(json.dumps(values.tolist()).encode())
    return zlib.crc32(np.ascontiguousarray(values, values.dtype.newbyteorder("<")).data)


def save_model(model: Dynamics, path: Path) -> None:
    dataset = datasets.to_dataset([model])
    with InputError.at(f"{path}: not saved, because it could not be loaded again"):
        datasets.from_dataset(dataset)
    write(dataset, path, provenance("model"))


def load_models(path: str | os.PathLike[str]) -> list[Dynamics]:
    dataset = read(path)
    with InputError.at(str(path)):
        return datasets.from_dataset(dataset)
