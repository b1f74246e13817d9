"""The schema covers every part, changes only on purpose, and refuses whatever does not follow it."""

import json
from copy import deepcopy
from dataclasses import fields, replace
from functools import reduce
from importlib import import_module
from operator import getitem
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import ergodrift
from ergodrift.bundled import PACKAGE
from ergodrift.models.circles import GuardedArcs, OnCircles
from ergodrift.models.fields import Affine, Sum
from ergodrift.models.parts import Field, Part
from ergodrift.models.tails import Region
from ergodrift.storage import datasets
from ergodrift.storage.schema import FORMAT_VERSION, KINDS

HERE = Path(__file__).parent
# Bases, and fields that exist only during a computation.
NEVER_SAVED = {"Field", "Noise", "Table", "_WithCircle", "Forcing", "Truncated", "Fading"}
NEVER_SAVED |= {"_Drift", "_Noise", "_Integrating", "_Padded", "Form", "Drift", "_Columns"}


def descendants(base):
    return {own for child in base.__subclasses__() for own in (child, *descendants(child))}


def released(name):
    return datasets.from_dataset(xr.load_dataset(HERE / f"format_1/{name}.nc"))[0]


def loaded(dataset, description):
    text = description if isinstance(description, str) else json.dumps(description)
    return datasets.from_dataset(dataset.assign(structure=("replicate", np.array([text], dtype=object))))[0]


def changed(description, path, value):
    description = deepcopy(description)
    reduce(getitem, path[:-1], description)[path[-1]] = value
    return description


def test_every_part_that_can_be_saved_is_in_the_schema_with_all_its_attributes():
    for path in PACKAGE.rglob("*.py"):
        if "from ergodrift.models" in path.read_text(encoding="utf-8") and path.stem != "cuda":
            import_module(".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts))
    parts = {own for own in descendants(Part) if own.__module__.startswith("ergodrift.")}
    assert {own.__name__ for own in parts - {kind.part for kind in KINDS}} == NEVER_SAVED
    assert len({kind.name for kind in KINDS}) == len({kind.part for kind in KINDS}) == len(KINDS)
    for kind in KINDS:
        stored = [attribute for attribute, _ in kind.fields.values()]
        assert sorted(stored) == sorted(own.name for own in fields(kind.part))


def test_the_schema_is_that_of_its_format_version():
    """A released listing never changes. Raise FORMAT_VERSION, add a migration, and start a new listing."""
    listing = [f"{kind.name}.{key}: {own}" for kind in KINDS for key, (_, own) in kind.fields.items()]
    assert listing == (HERE / f"format_{FORMAT_VERSION}.txt").read_text().splitlines()


def test_the_manual_has_every_kind_and_field():
    page = (HERE.parents[1] / "docs/format.md").read_text(encoding="utf-8")
    for kind in KINDS:
        (row,) = (line for line in page.splitlines() if line.startswith(f"| `{kind.name}` |"))
        assert [key for key in kind.fields if f"`{key}`" not in row] == []


def test_a_file_names_no_class():
    dataset = datasets.to_dataset([released(name) for name in ("ball", "auto_state_noise", "written_bounds")])
    text = " ".join([*dataset["structure"].values, *dataset.variables, *dataset.dims])
    assert [kind.part for kind in KINDS if kind.part.__name__ in text] == []


def test_the_kinds_that_no_released_file_holds_come_back():
    model, ranges, one = released("written_periods"), ((0, -np.pi, np.pi),), np.ones(1)
    terms = OnCircles(Affine(np.array([[-1.0, 0.3]]), one), ranges), Affine(np.eye(1), -one)
    drift = GuardedArcs(Sum(terms), Region(-one, one, 0 * one, np.eye(1), 2.0), 0.5, ranges)
    (copy,) = datasets.from_dataset(datasets.to_dataset([replace(model, drift=drift)]))
    states = np.linspace(-9, 9, 50)[:, None]
    np.testing.assert_array_equal(copy.drift(states), drift(states))


def test_what_could_not_be_loaded_is_not_saved(tmp_path):
    class Unlisted(Field):
        pass

    model = released("written_bounds")
    for wrong, message in (
        ({"drift": Unlisted()}, "Unlisted cannot be saved"),
        ({"step": -1}, "step: expected"),
    ):
        with pytest.raises(ergodrift.InputError, match=message):
            ergodrift.SDE.from_dynamics(replace(model, **wrong)).save(tmp_path / "model.nc")
    assert not list(tmp_path.iterdir())


ESTIMATE = "drift", "function"
BASIS = *ESTIMATE, "basis"


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (("drift", "kind"), "Guarded", "drift: unknown kind 'Guarded'.*upgrade"),
        (("drift", "colour"), 1, "restoring_tails has no field 'colour'.*upgrade"),
        (("drift", "rate"), None, "drift: rate: expected number, but found nothing"),
        (("drift", "rate"), "1", "expected number"),
        (("drift", "rate"), True, "expected number"),
        (("drift", "rate"), float("nan"), "expected number"),
        (("drift", "rate"), 10**400, "expected number"),
        (("noise", "kind"), "affine", "noise: expected noise, but found 'affine'"),
        (("variables",), ["x", "y"], "start: expected the length 2 along 'variable'"),
        (("variables",), ["x"] * 1000, "at most 256"),
        (("bounds",), {"y": [0, 1]}, "bounds: unknown variable 'y'"),
        (("periods",), {"x": [1, 0]}, "lower end"),
        (("start", "array"), "structure", "is not numbers"),
        (("start", "shape"), [1, 1], r"expected array \(variable\)"),
        (("drift", "region", "upper", "array"), "drift.region.convex_region.lower", "used twice"),
        ((*ESTIMATE, "covariance_factors", "shape", 0), 5000, "has the shape"),
        ((*ESTIMATE, "covariance_factors", "shape", 0), -1, "expected a length"),
        ((*ESTIMATE, "covariance_factors", "shape", 1), 2, "do not fit together"),
        ((*BASIS, "orders", 0, 0), 10**9, "expected integer from 0 to 1024"),
        ((*BASIS, "orders", 0), [0, 0], "expected the length 1 along 'input'"),
    ],
    ids=lambda value: f"{value!r:.30}",
)
def test_a_description_that_breaks_the_schema_is_refused(path, value, message):
    dataset = datasets.to_dataset([released("auto_polynomial")])
    with pytest.raises(ergodrift.InputError, match=message):
        loaded(dataset, changed(json.loads(dataset["structure"].item()), path, value))


def test_absurd_nesting_is_refused():
    dataset = datasets.to_dataset([released("written_bounds")])
    description = json.loads(dataset["structure"].item())
    description["drift"] = reduce(
        lambda own, _: {"kind": "sum", "terms": [own]}, range(30), description["drift"]
    )
    for wrong in description, "[" * 100_000:
        with pytest.raises(ergodrift.InputError, match="nested"):
            loaded(dataset, wrong)


def paths(stored, path=()):
    """To every value outside free JSON, and to the first two items of each list."""
    items = (
        stored.items() if isinstance(stored, dict) else enumerate(stored[:2] if type(stored) is list else ())
    )
    for key, value in items:
        yield (*path, key)
        yield from paths(value, (*path, key)) if key not in ("notes", "learner", "audit") else ()


@pytest.mark.parametrize("version", [1, FORMAT_VERSION])
@pytest.mark.parametrize("name", ["written", "spectral_well", "auto_vanishing_noise"])
def test_any_wrong_value_gives_an_input_error_or_a_model_that_works(name, version):
    dataset = xr.load_dataset(HERE / f"format_1/{name}.nc")
    dataset = dataset if version == 1 else datasets.to_dataset(datasets.from_dataset(dataset))
    description, refused = json.loads(dataset["structure"].item()), []
    for path in paths(description):
        for value in None, -1, 255, 1e300, "x", [], {}:
            try:
                model = loaded(dataset, changed(description, path, value))
            except ergodrift.InputError:
                refused.append(True)
            else:
                refused.append(False)
                with np.errstate(all="ignore"):
                    assert model.drift(model.start[None]).shape == (1, model.dimension)
    assert np.mean(refused) > 0.8
