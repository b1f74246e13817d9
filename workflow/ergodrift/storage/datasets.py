"""Models as datasets: labelled arrays, and JSON that says how they fit together. Loading runs no code."""

import json
from collections.abc import Sequence

import numpy as np
import xarray as xr

from ergodrift.errors import InputError
from ergodrift.models.changes import repaired
from ergodrift.models.dynamics import Dynamics, checked_bounds, checked_periods
from ergodrift.models.uncertainty import mode_count, perturbed
from ergodrift.storage.migration import migrated
from ergodrift.storage.schema import FORMAT_VERSION, KINDS, MODEL
from ergodrift.storage.types import Place, Reading, Writing

_BY_CLASS, _BY_NAME = {kind.part: kind for kind in KINDS}, {kind.name: kind for kind in KINDS}


def to_dataset(replicates: Sequence[Dynamics]) -> xr.Dataset:
    """Models along the dimension `replicate`. Arrays of unequal size are padded with zeros."""
    writings = [Writing(_BY_CLASS) for _ in replicates]
    structures = [
        json.dumps(MODEL.write(model, Place(), own)) for model, own in zip(replicates, writings, strict=True)
    ]
    arrays = [own.arrays for own in writings]
    dimensions = {name: labels for own in arrays for name, (labels, _) in own.items()}
    sizes: dict[str, int] = {}
    for labels, values in (entry for own in arrays for entry in own.values()):
        for label, size in zip(labels, values.shape, strict=True):
            sizes[label] = max(size, sizes.get(label, 0))
    data = {name: np.zeros((len(arrays), *map(sizes.__getitem__, dimensions[name]))) for name in dimensions}
    for k, own in enumerate(arrays):
        for name, (_, values) in own.items():
            data[name][k][tuple(map(slice, values.shape))] = values
    dataset = xr.Dataset({name: (("replicate", *dimensions[name]), values) for name, values in data.items()})
    dataset["structure"] = "replicate", np.array(structures, dtype=object)
    return dataset.assign_coords(variable=list(replicates[0].variables))


def from_dataset(dataset: xr.Dataset) -> list[Dynamics]:
    """The models of any format. A dataset that names none has today's."""
    version = int(dataset.attrs.get("format_version", FORMAT_VERSION))
    stacks = {
        str(name): own.values for name, own in dataset.variables.items() if own.dims[:1] == ("replicate",)
    }
    numbers = {name: stack for name, stack in stacks.items() if stack.dtype.kind in "fiu"}
    with InputError.at("this is not a whole ergodrift model"), np.errstate(all="ignore"):
        if not len(stacks.get("structure", ())):
            raise InputError("it has no 'structure'.")
        models = []
        for k, text in enumerate(stacks["structure"]):
            reading = Reading(_BY_NAME, {name: stack[k] for name, stack in numbers.items()})
            models.append(model := MODEL.read(_description(text, version), reading))
            _check_names(model)
            # One learner made all replicates, and to try the intervals of each would double the time.
            _try_out(model, intervals=k == 0)
    return models


def _description(text: str, version: int) -> object:
    try:
        return migrated(json.loads(text), version)
    except RecursionError:
        raise InputError("structure: it is nested too deeply.") from None
    except (TypeError, ValueError, LookupError, AttributeError) as error:
        raise InputError(f"structure: {error}") from None


def _check_names(model: Dynamics) -> None:
    if len(set(model.variables)) < max(1, model.dimension):
        raise InputError("variables: there are none, or two have one name.")
    if not 0 < model.observed <= model.dimension or (
        model.data and model.data.visited.shape[1:] != (model.dimension,)
    ):
        raise InputError("fit: it is of another number of variables.")
    if model.bounds or model.periods:
        checked_bounds(model.bounds, model.variables)
        checked_periods(model.periods, model.variables)


def _try_out(model: Dynamics, intervals: bool) -> None:
    """The schema sees one part at a time. Whether the parts fit together shows when they are used."""
    start, forms = model.start[None], [model]
    try:
        if intervals and (count := mode_count(model)):
            forms += filter(None, (perturbed(model, np.zeros(count)), repaired(model)))
        for form in forms:
            if not start.shape == form.drift(start).shape == form.noise.sigma(start).shape[:2]:
                raise ValueError("its coefficients do not match its variables")
    except (ValueError, TypeError, LookupError, ArithmeticError, MemoryError) as error:
        raise InputError(f"its parts do not fit together ({error}).") from None
