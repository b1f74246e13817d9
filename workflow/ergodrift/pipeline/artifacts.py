"""Self-describing NetCDF files that are either whole or absent."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any
from uuid import uuid4

import xarray as xr

from ergodrift import __version__
from ergodrift.errors import InputError
from ergodrift.models import storage
from ergodrift.models.dynamics import Dynamics

FORMAT_VERSION = 1
_LIBRARIES = ("numpy", "scipy", "numba", "xarray", "netCDF4")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary name that becomes `path` on success. A NetCDF file cut short would still open."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid4().hex}.partial")
    try:
        yield partial
        if partial.is_dir() and path.is_dir():
            shutil.rmtree(path)
        partial.replace(path)
    finally:
        shutil.rmtree(partial) if partial.is_dir() else partial.unlink(missing_ok=True)


def provenance(stage: str, **details: Any) -> dict[str, Any]:
    """The attributes that every artifact carries. Structured values are JSON."""
    versions = {"ergodrift": __version__} | {name: version(name) for name in _LIBRARIES}
    described = {"versions": versions} | details
    encoded = {
        name: value if isinstance(value, str) else json.dumps(value) for name, value in described.items()
    }
    return {"format_version": FORMAT_VERSION, "stage": stage} | encoded


def write(dataset: xr.Dataset, path: Path, attributes: Mapping[str, Any]) -> None:
    with replacing(path) as partial:
        dataset.assign_attrs(attributes).to_netcdf(partial, engine="netcdf4")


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
        return dataset.load()


def save_model(model: Dynamics, path: Path) -> None:
    write(storage.to_dataset([model]), path, provenance("model"))


def load_models(path: str | os.PathLike[str]) -> list[Dynamics]:
    dataset = read(path)
    try:
        return storage.from_dataset(dataset)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
