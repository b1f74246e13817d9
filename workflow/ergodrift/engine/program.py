"""Writes the source of the kernel that steps one or more models on the same noise."""

from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import indent
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ergodrift.engine.draws import ahead, on_demand
from ergodrift.engine.scheme import euler_step, visible
from ergodrift.engine.tracing import Node, Trace, Traced, is_slow
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array, Field

# The same source runs on a CPU, where `column` is a vector of paths, and on a GPU, where it is one thread.
# Records are `gaps[0]` and `gaps[1]` steps apart in turn, and go to the sums in chunks.
_KERNEL = """\
def kernel(state, ring, sums, scratch, first_path, numbers, loops, centres, products, scales,
           key, step, first, stop, gaps, length, chunk, every, bins):
    column = columns_from(first_column())
    path, zero = column + first_path, spread(0.0, column)
    z0 = z1 = z2 = z3 = zero
    drawn, summed, spare = -1, first, {spare}
{load}
    record = first
    while record < stop:
        due = step + (gaps[1] if record & 1 else gaps[0])
        while step < due:
{draw}
{move}
            step += 1
{write}
        record += 1
        if seldom((record - summed == chunk) | ((chunk > 0) & (record == stop))):
            accumulate(sums, ring, column, length, summed, record, every,
                       {channels}, products, bins, scales)
            summed = record
{save}
"""


@dataclass(frozen=True)
class Program:
    source: str
    numbers: Array
    loops: NDArray[np.int64]
    scratch_rows: int
    channels: int
    # About how many operations a step takes.
    work: int
    # How many values the busiest part of a step holds at once, which limits the paths that can share it.
    live: int


def write_program(models: Sequence[Dynamics], step: float, observables: Field | None, device: str) -> Program:
    """The state is every model's variables. The channels are each model's variables, then its observables."""
    trace = Trace()
    draws = (on_demand if device == "cuda" else ahead)(max(model.noise.sources for model in models))
    noise: Any = Traced(trace, [trace.node(read) for read in draws.reads])
    names: list[str] = []
    moved: list[Node] = []
    seen: list[Node] = []
    for model in models:
        names += (own := [f"x{len(names) + k}" for k in range(model.dimension)])
        x = trace.inputs(own)
        moved += _columns(euler_step(model, x, noise, step), model.dimension)
        seen += _columns(inside := visible(model, x), model.dimension)
        seen += _columns(observables(inside)) if observables else []

    writer = _Writer(trace)
    state = ", ".join(names)
    parts = {
        "load": (1, [f"{name} = load(state, {k}, column)" for k, name in enumerate(names)]),
        "draw": (3, draws.lines),
        "move": (3, [*writer.lines(moved), f"{state} = {', '.join(node.name for node in moved)}"]),
        "write": (2, writer.lines(seen) + [_write(k, node) for k, node in enumerate(seen)]),
        "save": (1, [f"store(state, {k}, column, {name})" for k, name in enumerate(names)]),
    }
    blocks = {name: indent("\n".join(lines), "    " * depth) for name, (depth, lines) in parts.items()}
    return Program(
        _KERNEL.format(channels=len(seen), spare=trace.scratch_rows, **blocks),
        np.concatenate([trace.numbers, *writer.tables]),
        np.cumsum([len(trace.numbers), *map(len, writer.tables)], dtype=np.int64),
        max(1, trace.scratch_rows + draws.scratch_rows),
        len(seen),
        trace.work,
        max(len(names), writer.live),
    )


def _columns(traced: Array, expected: int | None = None) -> list[Node]:
    columns: list[Node] = traced.columns  # type: ignore[attr-defined]
    if expected not in (None, len(columns)) or any(node.features for node in columns):
        raise ValueError("a coefficient does not have one value for each variable")
    return columns


def _write(channel: int, node: Node) -> str:
    return f"store(ring, slot({channel}, record, length), column, {node.name} - item(centres, {channel}))"


class _Writer:
    """Prints the nodes that some outputs need, and packs each loop's constants feature by feature."""

    def __init__(self, trace: Trace) -> None:
        self.made = set(trace.nodes.values())
        self.tables, self.live = list(trace.tables), 0

    def lines(self, outputs: Sequence[Node]) -> list[str]:
        lines = []
        for node in self._needed(outputs):
            if node.template == "loop":
                lines += self._loop(node)
            elif not node.features:
                lines.append(self._assign(node))
        return lines

    def _needed(self, outputs: Sequence[Node], within_loop: bool = False) -> list[Node]:
        """Depth first, so that each value is made just before its use, and few are held at once."""
        ordered: dict[Node, None] = {}
        pending = list(reversed(outputs))
        while pending:
            inputs = (a for a in reversed(pending[-1].inputs) if a.features or not within_loop)
            if missing := [a for a in inputs if a not in ordered]:
                pending += missing
            else:
                ordered[pending.pop()] = None
        return [node for node in ordered if node in self.made]

    def _assign(self, node: Node) -> str:
        return f"{node.name} = {node.template.format(*(a.name for a in node.inputs))}"

    def _loop(self, loop: Node) -> list[str]:
        feature, *weights = loop.inputs
        totals = [f"{loop.name}_{k}" for k in range(len(weights))]
        before, body = [f"{total} = zero" for total in totals], []
        tables: list[Array] = []
        for node in self._needed(loop.inputs, within_loop=True):
            if node.table is not None:
                body.append(f"{node.name} = item(numbers, row + {len(tables)})")
                tables.append(node.table)
            elif node.template == "stack":
                before += [f"store(scratch, {k}, column, {a.name})" for k, a in enumerate(node.inputs)]
                body.append(f"{node.name} = load(scratch, feature, column)")
            else:
                body.append(self._assign(node))
        body += [f"{t} = fma({feature.name}, {w.name}, {t})" for t, w in zip(totals, weights, strict=True)]
        # The state, the totals and a feature. Spilling them costs little beside a slow function.
        if not any(is_slow(node) for node in self._needed(loop.inputs, within_loop=True)):
            self.live = max(self.live, 2 * len(totals) + 1)
        index, width = len(self.tables), len(tables)
        self.tables.append(np.column_stack(tables).ravel())
        return [
            *before,
            # On a GPU, Numba's `range` spends as many instructions on its counters as this loop on its work.
            f"feature, row, last = 0, item(loops, {index}), item(loops, {index + 1})",
            "while row < last:",
            *(f"    {line}" for line in body),
            f"    feature, row = feature + 1, row + {width}",
        ]
