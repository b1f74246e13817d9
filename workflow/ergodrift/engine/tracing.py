"""Turns a field's NumPy code into straight-line step code, by running it on symbolic states.

Every number becomes an entry of a parameter array. So no user text reaches the generated source, and
models of the same form share one compiled kernel, whatever their weights or number of features.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ergodrift.models.features import project
from ergodrift.models.parts import Array

_TEMPLATES = {
    "add": "{} + {}",
    "subtract": "{} - {}",
    "multiply": "{} * {}",
    "divide": "{} / {}",
    "negative": "-{}",
    "positive": "{}",
    "square": "{0} * {0}",
    "less": "{} < {}",
    "less_equal": "{} <= {}",
    "greater": "{1} < {0}",
    "greater_equal": "{1} <= {0}",
    "absolute": "abs({})",
}
_SHORT_NAMES = {"arcsin": "asin", "arccos": "acos", "arctan": "atan", "arctan2": "atan2"}
# A product with a larger matrix becomes a loop, which keeps compile time linear in the dimension.
_UNROLLED_ENTRIES = 128


@dataclass(eq=False)
class Node:
    """One value of the step. `template` is filled with the names of `inputs`."""

    name: str
    template: str = ""
    inputs: tuple["Node", ...] = ()
    # Inside a loop over features: how many there are and, for a constant, its value for each.
    features: int | None = None
    table: Array | None = None
    shared: bool = False
    value: float | None = None


def is_slow(node: Node) -> bool:
    return bool(re.match("exp|log|(positive_)?power|cbrt|sqrt|a?(sin|cos|tan)", node.template))


@dataclass
class Trace:
    """The values of one step in the order of their making, and the numbers that they use."""

    nodes: dict[Any, Node] = field(default_factory=dict)
    numbers: list[float] = field(default_factory=list)
    # Arrays that are read at places which depend on the state.
    tables: list[Array] = field(default_factory=list)
    scratch_rows: int = 0

    @property
    def work(self) -> int:
        """About how many operations the values take."""
        return sum((node.features or 1) * (24 if is_slow(node) else 1) for node in self.nodes.values())

    def node(self, template: str, *inputs: Node, **details: Any) -> Node:
        """A new value, or the earlier one that is computed in the same way."""
        sizes = {node.features for node in inputs} - {None}
        if len(sizes) > 1:
            raise ValueError(f"arrays of {sorted(map(str, sizes))} features do not match")
        key = len(self.nodes) if details else (template, inputs)
        details = {"features": sizes.pop() if sizes else None} | details
        return self.nodes.setdefault(key, Node(f"v{len(self.nodes)}", template, inputs, **details))

    def number(self, value: float) -> Node:
        self.numbers.append(float(value))
        return self.node(f"item(numbers, {len(self.numbers) - 1})", shared=True, value=float(value))

    def per_feature(self, values: Array) -> Node:
        return self.node("", features=len(values), table=values, shared=True)

    def inputs(self, names: Iterable[str]) -> Any:
        return Traced(self, [Node(name) for name in names])

    def apply(self, name: str, *inputs: Node) -> Node:
        if name in ("add", "subtract"):
            # Fusing here, and not in the compiler, rounds alike at every vector width.
            a, b = inputs
            if b.template == _TEMPLATES["multiply"]:
                return self.node("fma({}, {}, {})" if name == "add" else "fma(-{}, {}, {})", *b.inputs, a)
            if a.template == _TEMPLATES["multiply"]:
                return self.node("fma({}, {}, {})" if name == "add" else "fma({}, {}, -{})", *a.inputs, b)
        if name == "multiply" and inputs[0].template == _TEMPLATES[name]:
            (x, first), second = inputs[0].inputs, inputs[1]
            if first.value is not None and second.value is not None:
                return self.apply(name, x, self.number(first.value * second.value))
        if name == "power" and inputs[1].shared:  # Whole constant powers are products already.
            name = "positive_power"
        elif name == "power" and inputs[0].shared:
            inputs = self.node("zero + {}", inputs[0]), inputs[1]
        call = f"{_SHORT_NAMES.get(name, name)}({', '.join(['{}'] * len(inputs))})"
        return self.node(_TEMPLATES.get(name, call), *inputs)

    def dot(self, pairs: Iterable[tuple[Node, Node]], *first: Node) -> Node:
        products = [*first, *(self.apply("multiply", a, b) for a, b in pairs)]
        return reduce(lambda a, b: self.apply("add", a, b), products) if products else self.node("zero")

    def contract(self, feature: Node, weights: Array) -> list[Node]:
        """Σⱼ featureⱼ · weights[j], as a loop."""
        loop = self.node("loop", feature, *map(self.per_feature, weights.T), features=None)
        return [self.node(f"{{}}_{k}", loop) for k in range(weights.shape[1])]

    def gather(self, table: Array, offset: int, index: Node) -> list[Node]:
        if not any(table is known for known in self.tables):
            self.tables.append(table)
        number = [table is known for known in self.tables].index(True)
        four = self.node(
            f"four_items(numbers, item(loops, {number}) + int({{}}), {{}})", self.number(offset), index
        )
        return [self.node(f"{{}}[{k}]", four) for k in range(4)]

    def stack(self, values: Sequence[Node]) -> Node:
        """Put values in scratch memory, where a loop can read them by index."""
        self.scratch_rows = max(self.scratch_rows, len(values))
        return self.node("stack", *values, features=len(values))


class Traced(NDArrayOperatorsMixin):
    """Stands for an `(n, k)` array: k values, or one value that varies along a loop over features."""

    def __init__(self, trace: Trace, columns: Sequence[Node]) -> None:
        self.trace, self.columns = trace, list(columns)

    @property
    def shape(self) -> tuple[int, int]:
        return 1, self.columns[0].features or len(self.columns)

    def __getitem__(self, index: tuple[slice, slice | list[int]]) -> "Traced":
        return Traced(self.trace, [self.columns[k] for k in np.arange(len(self.columns))[index[1]]])

    def sum(self, axis: int, keepdims: bool) -> "Traced":
        if self.columns[0].features:
            return self @ np.ones((self.shape[1], 1))
        return Traced(self.trace, [reduce(lambda a, b: self.trace.apply("add", a, b), self.columns)])

    def __array_ufunc__(self, function: np.ufunc, method: str, *operands: Any, **_: Any) -> "Traced":
        if function is np.matmul:
            return self._times(np.asarray(operands[1], dtype=float))
        if function is np.divide and not isinstance(operands[1], Traced):
            return self._elementwise("multiply", operands[0], 1 / np.asarray(operands[1], dtype=float))
        return self._elementwise(function.__name__, *operands)

    def __array_function__(self, function: Callable[..., Any], _: Any, arguments: Any, __: Any) -> "Traced":
        if function is np.hstack:
            return Traced(self.trace, [column for part in arguments[0] for column in part.columns])
        if function is np.zeros_like:
            return Traced(self.trace, [self.trace.node("zero")] * len(self.columns))
        if function is np.clip:
            return self._elementwise("minimum", self._elementwise("maximum", *arguments[:2]), arguments[2])
        return self._elementwise("where", *arguments) if function is np.where else NotImplemented

    def _elementwise(self, name: str, *operands: Any) -> "Traced":
        looped = any(isinstance(a, Traced) and a.columns[0].features for a in operands)
        lists = []
        for operand in operands:
            if isinstance(operand, Traced):
                lists.append(operand.columns)
            elif looped and np.ndim(operand):
                lists.append([self.trace.per_feature(np.ravel(operand))])
            else:
                lists.append([self.trace.number(value) for value in np.ravel(operand)])
        count = max(map(len, lists))
        rows = zip(*(nodes * count if len(nodes) == 1 else nodes for nodes in lists), strict=True)
        return Traced(self.trace, [self.trace.apply(name, *row) for row in rows])

    def _times(self, matrix: Array) -> "Traced":
        trace = self.trace
        if self.columns[0].features:
            return Traced(trace, trace.contract(self.columns[0], matrix))
        if np.count_nonzero(matrix) > max(_UNROLLED_ENTRIES, sum(matrix.shape)):
            return Traced(trace, trace.contract(trace.stack(self.columns), matrix))
        sparse = matrix.size > 16
        pairs = (zip(self.columns, column, strict=True) for column in matrix.T)
        return Traced(
            trace, [trace.dot((x, trace.number(w)) for x, w in p if w or not sparse) for p in pairs]
        )


@project.register(Traced)
def _project(x: Any, matrix: Array, offsets: Array | None = None) -> Any:
    first = [] if offsets is None else [x.trace.per_feature(offsets)]
    return Traced(
        x.trace, [x.trace.dot(zip(x.columns, map(x.trace.per_feature, matrix), strict=True), *first)]
    )
