"""Writes the source of the kernel that steps one or more models on the same noise."""

from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import indent
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ergodrift.engine.draws import write_draws
from ergodrift.engine.layouts import SPREAD, Layout
from ergodrift.engine.scheme import euler_step, visible
from ergodrift.engine.tracing import Node, Trace, Traced
from ergodrift.engine.writer import Writer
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
    layout: Layout
    numbers: Array
    loops: NDArray[np.int64]
    scratch_rows: int
    channels: int
    # About how many operations a step takes.
    work: int
    # How many values the busiest part of a step holds at once, which limits the paths that can share it.
    live: int


def write_program(
    models: Sequence[Dynamics], step: float, observables: Field | None, layout: Layout
) -> Program:
    """The state is every model's variables. The channels are each model's variables, then its observables."""
    trace = Trace()
    draws = write_draws(max(model.noise.sources for model in models), layout)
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

    writer = Writer(trace, layout)
    state = ", ".join(names)
    parts = {
        "load": (1, [f"{name} = load(state, {k}, column)" for k, name in enumerate(names)]),
        "draw": (3, draws.lines),
        "move": (3, [*writer.lines(moved), f"{state} = {', '.join(node.name for node in moved)}"]),
        "write": (2, writer.lines(seen) + [_write(k, node) for k, node in enumerate(seen)]),
        "save": (1, [f"store(state, {k}, column, {name})" for k, name in enumerate(names)]),
    }
    if layout is Layout.ALONE:
        parts["load"][1].append("across = spread_from(0)")
    blocks = {name: indent("\n".join(lines), "    " * depth) for name, (depth, lines) in parts.items()}
    source = _KERNEL.format(channels=len(seen), spare=trace.scratch_rows, **blocks)
    return packaged(source, trace, writer, trace.scratch_rows + draws.scratch_rows, len(seen), len(names))


def packaged(
    source: str, trace: Trace, writer: Writer, scratch_rows: int, channels: int, live: int
) -> Program:
    """A kernel's source, with the numbers that its traced lines read."""
    trace.numbers += [0.0] * (-len(trace.numbers) % SPREAD)  # The tables start on a cache line.
    return Program(
        source,
        writer.layout,
        np.concatenate([trace.numbers, *writer.tables]),
        np.cumsum([len(trace.numbers), *map(len, writer.tables)], dtype=np.int64),
        max(1, scratch_rows),
        channels,
        trace.work,
        max(live, writer.live),
    )


def _columns(traced: Array, expected: int | None = None) -> list[Node]:
    columns: list[Node] = traced.columns  # type: ignore[attr-defined]
    if expected not in (None, len(columns)) or any(node.features for node in columns):
        raise ValueError("a coefficient does not have one value for each variable")
    return columns


def _write(channel: int, node: Node) -> str:
    return f"store(ring, slot({channel}, record, length), column, {node.name} - item(centres, {channel}))"
