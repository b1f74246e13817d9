"""The types of the schema. Each writes a value as JSON, and checks what it reads back."""

import sys
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from ergodrift.errors import InputError
from ergodrift.models.parts import Array, Part

Base = TypeVar("Base", bound=Part)
MAX_DEPTH = 24
_UPGRADE = "If a later version wrote it, upgrade ergodrift."


class Dimension(NamedTuple):
    """All fields of a part that run along a dimension have the same length, which is at most `most`."""

    name: str
    most: int


@dataclass
class Writing:
    """Collects one model's arrays, each with the names of its dimensions."""

    kinds: Mapping[type[Part], "Kind"]
    arrays: dict[str, tuple[tuple[str, ...], Array]] = field(default_factory=dict)


@dataclass
class Reading:
    """One model's arrays, and the lengths found so far in the part that is being read."""

    kinds: Mapping[str, "Kind"]
    arrays: dict[str, Array]
    depth: int = 0
    lengths: dict[str, int] = field(default_factory=dict)

    def measure(self, dimension: Dimension, length: Any) -> None:
        if type(length) is not int or not 0 <= length <= dimension.most:
            raise _wrong(f"a length of at most {dimension.most:,} along {dimension.name!r}", length)
        if length != (earlier := self.lengths.setdefault(dimension.name, length)):
            raise _wrong(f"the length {earlier} along {dimension.name!r}", length)


@dataclass(slots=True)
class Place:
    """Where a value stands: the path of its part, that part's kind, and the way from there."""

    part: str = ""
    kind: str = ""
    field: str = ""


class Type:
    """`str` gives the type in words, for messages and for the listing that pins the format."""

    def write(self, value: Any, place: Place, writing: Writing) -> Any:
        return value

    def read(self, stored: Any, reading: Reading) -> Any:
        raise NotImplementedError


class Flag(Type):
    def __str__(self) -> str:
        return "boolean"

    def write(self, value: Any, place: Place, writing: Writing) -> bool:
        return bool(value)

    def read(self, stored: Any, reading: Reading) -> bool:
        if not isinstance(stored, bool):
            raise _wrong(self, stored)
        return stored


@dataclass
class Integer(Type):
    least: int
    most: int

    def __str__(self) -> str:
        return f"integer from {self.least} to {self.most}"

    def write(self, value: Any, place: Place, writing: Writing) -> int:
        return int(value)

    def read(self, stored: Any, reading: Reading) -> int:
        if type(stored) is not int or not self.least <= stored <= self.most:
            raise _wrong(self, stored)
        return stored


@dataclass
class Number(Type):
    positive: bool = False

    def __str__(self) -> str:
        return "positive number" if self.positive else "number"

    def write(self, value: Any, place: Place, writing: Writing) -> float:
        return float(value)

    def read(self, stored: Any, reading: Reading) -> float:
        is_finite = type(stored) in (int, float) and abs(stored) <= sys.float_info.max
        if not is_finite or (self.positive and stored <= 0):
            raise _wrong(self, stored)
        return float(stored)


@dataclass
class Text(Type):
    longest: int

    def __str__(self) -> str:
        return f"text of at most {self.longest} characters"

    def read(self, stored: Any, reading: Reading) -> str:
        if not isinstance(stored, str) or len(stored) > self.longest:
            raise _wrong(self, stored)
        return stored


class Choice(Type):
    def __init__(self, *words: str) -> None:
        self.words = words

    def __str__(self) -> str:
        return " or ".join(map(repr, self.words))

    def read(self, stored: Any, reading: Reading) -> str:
        if stored not in self.words:
            raise _wrong(self, stored)
        return stored


class Json(Type):
    def __str__(self) -> str:
        return "any JSON"

    def read(self, stored: Any, reading: Reading) -> Any:
        return stored


@dataclass
class Maybe(Type):
    """Null stands for the `default`. Such a field is left out, so earlier readers still open the file."""

    type: Type
    default: Any = None

    def __str__(self) -> str:
        return f"optional {self.type}" + ("" if self.default is None else f", by default {self.default}")

    def write(self, value: Any, place: Place, writing: Writing) -> Any:
        is_default = isinstance(value, type(self.default)) and value == self.default
        return None if is_default else self.type.write(value, place, writing)

    def read(self, stored: Any, reading: Reading) -> Any:
        return copy(self.default) if stored is None else self.type.read(stored, reading)


@dataclass
class List(Type):
    """Any number of one type, as a tuple."""

    item: Type
    dimension: Dimension

    def __str__(self) -> str:
        return f"list along {self.dimension.name} of {self.item}"

    def write(self, value: Any, place: Place, writing: Writing) -> list[Any]:
        return [self.item.write(item, _within(place, k), writing) for k, item in enumerate(value)]

    def read(self, stored: Any, reading: Reading) -> tuple[Any, ...]:
        if not isinstance(stored, list):
            raise _wrong(self, stored)
        reading.measure(self.dimension, len(stored))
        return tuple(map(self.item.read, stored, repeat(reading)))


class Row(Type):
    """One of each type, as a tuple."""

    def __init__(self, *items: Type) -> None:
        self.items = items

    def __str__(self) -> str:
        return f"[{', '.join(map(str, self.items))}]"

    def write(self, value: Any, place: Place, writing: Writing) -> list[Any]:
        return [own.write(value[k], _within(place, k), writing) for k, own in enumerate(self.items)]

    def read(self, stored: Any, reading: Reading) -> tuple[Any, ...]:
        if not isinstance(stored, list) or len(stored) != len(self.items):
            raise _wrong(self, stored)
        return tuple(own.read(item, reading) for own, item in zip(self.items, stored, strict=True))


@dataclass
class Named(Type):
    """Values by name, as a dictionary."""

    item: Type

    def __str__(self) -> str:
        return f"object of {self.item}"

    def write(self, value: Any, place: Place, writing: Writing) -> dict[str, Any]:
        return {
            name: self.item.write(item, _within(place, k), writing)
            for k, (name, item) in enumerate(value.items())
        }

    def read(self, stored: Any, reading: Reading) -> dict[str, Any]:
        if not isinstance(stored, dict):
            raise _wrong(self, stored)
        return {name: self.item.read(item, reading) for name, item in stored.items()}


class Numbers(Type):
    """An array. It is a NetCDF variable, and the JSON holds its name and its shape without padding."""

    def __init__(self, *dimensions: Dimension) -> None:
        self.dimensions = dimensions

    def __str__(self) -> str:
        return f"array ({', '.join(dimension.name for dimension in self.dimensions)})"

    def write(self, value: Any, place: Place, writing: Writing) -> dict[str, Any]:
        # Replicates may differ in form, so an array's name says of which kind its part is.
        name = f"{place.part}{place.kind}.{place.field}" if place.part else place.field
        writing.arrays[name] = tuple(place.part + dimension.name for dimension in self.dimensions), value
        return {"array": name, "shape": value.shape}

    def read(self, stored: Any, reading: Reading) -> Array:
        name, shape = (stored.get("array"), stored.get("shape")) if isinstance(stored, dict) else (None, None)
        if not isinstance(name, str) or not isinstance(shape, list) or len(shape) != len(self.dimensions):
            raise _wrong(self, stored)
        for dimension, length in zip(self.dimensions, shape, strict=True):
            reading.measure(dimension, length)
        # An array serves one field, so a small file cannot ask for many copies of a large one.
        if (padded := reading.arrays.pop(name, None)) is None:
            raise InputError(f"the array {name!r:.200} is missing, is not numbers, or is used twice.")
        if padded.ndim != len(shape) or any(map(int.__gt__, shape, padded.shape)):
            raise InputError(f"the array {name!r} has the shape {list(padded.shape)}, and not {shape}.")
        return np.array(padded[tuple(map(slice, shape))], dtype=float)


class Inline(Type):
    """A small array, which stands in the JSON as nested lists."""

    def __init__(self, *dimensions: Dimension) -> None:
        self.lists: Type = Number()
        for dimension in reversed(dimensions):
            self.lists = List(self.lists, dimension)

    def __str__(self) -> str:
        return str(self.lists)

    def write(self, value: Any, place: Place, writing: Writing) -> Any:
        return value.tolist()

    def read(self, stored: Any, reading: Reading) -> Array:
        return np.array(self.lists.read(stored, reading), dtype=float)


@dataclass
class Nested(Type, Generic[Base]):
    """A part of any kind whose class derives from `base`."""

    role: str
    base: type[Base]

    def __str__(self) -> str:
        return self.role

    def write(self, value: Any, place: Place, writing: Writing) -> dict[str, Any]:
        if (kind := writing.kinds.get(type(value))) is None:
            raise InputError(f"a model that holds a {type(value).__name__} cannot be saved.")
        return kind.write(value, f"{place.part}{place.field}." if place.field else "", writing)

    def read(self, stored: Any, reading: Reading) -> Base:
        if not isinstance(stored, dict) or not isinstance(name := stored.get("kind"), str):
            raise _wrong(self, stored)
        if (kind := reading.kinds.get(name)) is None:
            raise InputError(f"unknown kind {name!r:.80}. {_UPGRADE}")
        if not issubclass(kind.part, self.base):
            raise _wrong(self, name)
        if reading.depth >= MAX_DEPTH:
            raise InputError(f"parts are nested more than {MAX_DEPTH} deep.")
        return kind.read(stored, Reading(reading.kinds, reading.arrays, reading.depth + 1))


class Kind:
    """A stored name, its class, and its fields: each a type, or (attribute, type) where the names differ."""

    def __init__(self, name: str, part: type[Part], /, **fields: Type | tuple[str, Type]) -> None:
        self.name, self.part = name, part
        self.fields = {key: own if isinstance(own, tuple) else (key, own) for key, own in fields.items()}

    def write(self, part: Part, path: str, writing: Writing) -> dict[str, Any]:
        stored = {"kind": self.name}
        for key, (attribute, own) in self.fields.items():
            if (
                value := own.write(getattr(part, attribute), Place(path, self.name, key), writing)
            ) is not None:
                stored[key] = value
        return stored

    def read(self, stored: dict[str, Any], reading: Reading) -> Any:
        for key in stored.keys() - self.fields.keys() - {"kind"}:
            raise InputError(f"{self.name} has no field {key!r:.80}. {_UPGRADE}")
        attributes = {}
        for key, (attribute, own) in self.fields.items():
            try:  # `InputError.at` would cost more than reading most fields.
                attributes[attribute] = own.read(stored.get(key), reading)
            except InputError as error:
                raise InputError(f"{key}: {error}") from None
        return self.part(**attributes)


def _within(place: Place, index: int) -> Place:
    return Place(place.part, place.kind, f"{place.field}.{index}")


def _wrong(expected: object, found: Any) -> InputError:
    return InputError(f"expected {expected}, but found {'nothing' if found is None else repr(found):.80}.")
