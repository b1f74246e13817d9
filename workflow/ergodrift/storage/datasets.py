"""Models as datasets: labelled arrays, and JSON that says how they fit together. Loading runs no code."""

import json
from collections.abc import Sequence
from dataclasses import fields
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import numpy as np
import xarray as xr

from ergodrift import models
from ergodrift.errors import InputError
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array, Part

_Arrays = dict[str, tuple[tuple[str, ...], Array]]


def to_dataset(replicates: Sequence[Dynamics]) -> xr.Dataset:
    """Models along the dimension `replicate`. Arrays of unequal size are padded with zeros."""
    arrays: list[_Arrays] = [{} for _ in replicates]
    structures = [
        json.dumps(_describe(model, "", own)) for model, own in zip(replicates, arrays, strict=True)
    ]
    dimensions = {name: labels for own in arrays for name, (labels, _) in own.items()}
    sizes: dict[str, int] = {}
    for labels, values in (entry for own in arrays for entry in own.values()):
        sizes |= {
            label: max(size, sizes.get(label, 0)) for label, size in zip(labels, values.shape, strict=True)
        }
    data = {name: np.zeros((len(arrays), *map(sizes.__getitem__, dimensions[name]))) for name in dimensions}
    for k, own in enumerate(arrays):
        for name, (_, values) in own.items():
            data[name][k][tuple(map(slice, values.shape))] = values
    dataset = xr.Dataset({name: (("replicate", *dimensions[name]), values) for name, values in data.items()})
    dataset["structure"] = "replicate", np.array(structures, dtype=object)
    return dataset.assign_coords(variable=list(replicates[0].variables))


def from_dataset(dataset: xr.Dataset) -> list[Dynamics]:
    for module in iter_modules(models.__path__):  # Each kind of part registers as its module loads.
        import_module(f"{models.__name__}.{module.name}")
    try:
        arrays = {str(name): variable.values for name, variable in dataset.data_vars.items()}
        built = [_build(json.loads(text), arrays, k) for k, text in enumerate(arrays["structure"])]
        for model in built:
            start, shape = model.start[None], (1, model.dimension)
            if model.drift(start).shape != shape or model.noise.sigma(start).shape[:2] != shape:
                raise ValueError("its coefficients do not match its variables")
    except (KeyError, TypeError, ValueError, IndexError, AttributeError, RecursionError) as error:
        raise InputError(f"this is not a whole ergodrift model ({type(error).__name__}: {error}).") from None
    return built


def _describe(value: Any, path: str, arrays: _Arrays) -> Any:
    if isinstance(value, tuple):
        return [_describe(entry, f"{path}{k}.", arrays) for k, entry in enumerate(value)]
    if not isinstance(value, Part):
        return {"value": value}
    description: dict[str, Any] = {"kind": type(value).__name__, "attributes": {}}
    for attribute in fields(value):  # type: ignore[arg-type]
        content, name = getattr(value, attribute.name), path + attribute.name
        if labels := attribute.metadata.get("dimensions"):
            # Replicates may differ in form, so an array's name says whose attribute it is.
            name = f"{path}{type(value).__name__}.{attribute.name}" if path else name
            arrays[name] = tuple(path + label for label in labels), content
            description["attributes"][attribute.name] = {"array": name, "shape": content.shape}
        else:
            description["attributes"][attribute.name] = _describe(content, f"{name}.", arrays)
    return description


def _build(description: Any, arrays: dict[str, Any], replicate: int) -> Any:
    if isinstance(description, list):
        return tuple(_build(entry, arrays, replicate) for entry in description)
    if "value" in description:
        return description["value"]
    if "array" in description:
        return np.array(
            arrays[description["array"]][replicate, *map(slice, description["shape"])], dtype=float
        )
    attributes = {name: _build(entry, arrays, replicate) for name, entry in description["attributes"].items()}
    return Part.kinds[description["kind"]](**attributes)
