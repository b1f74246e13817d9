"""Writes the lines of a kernel that give a step its normal numbers. All ways give the same numbers.

They may use the rows of `scratch` from `spare` to the last.
"""

from typing import NamedTuple

from ergodrift.engine.layouts import SPREAD, Layout

# One call of the generator gives a group of four normals: four steps of one source, or two steps of two.
_STEPS_PER_CALL = {1: 4, 2: 2}
# Enough calls for the generator's loops to overlap, and few enough for the first-level cache.
_CALLS_AHEAD = 8
_PICKS = {
    1: "w0 = (z3 if step & 1 else z2) if step & 2 else (z1 if step & 1 else z0)",
    2: "w0, w1 = (z2, z3) if step & 1 else (z0, z1)",
}


class Draws(NamedTuple):
    lines: list[str]
    # The code that reads each source's number.
    reads: list[str]
    scratch_rows: int


def write_draws(sources: int, layout: Layout) -> Draws:
    return _on_demand(sources) if layout is Layout.THREADS else _ahead(sources, layout is Layout.ALONE)


def _ahead(sources: int, alone: bool) -> Draws:
    """For a CPU, which has few registers and a quick cache: the numbers of several steps at once."""
    groups, steps = -(-sources // 4), _STEPS_PER_CALL.get(sources, 1)
    calls = max(1, _CALLS_AHEAD >> (groups - 1).bit_length())
    # A lone path has a count in each lane, where other paths have a lane each and share a count.
    stride, column, count = (SPREAD, "across", "across + ") if alone else (1, "column", "")
    count += f"np.uint64(drawn * {calls * stride})"
    fill = f"store_normals(scratch, spare, {column}, key, path, {count}, {stride}, {groups})"
    lines = [
        *_every(calls * stride * steps, fill),
        f"place = step // {steps} % {calls * stride}",
        f"noise = spare + place // {stride} * {4 * groups} + step % {steps} * {sources}",
    ]
    lane = f"columns_from(place % {SPREAD})" if alone else "column"
    return Draws(lines, [f"load(scratch, noise + {k}, {lane})" for k in range(sources)], 4 * groups * calls)


def _on_demand(sources: int) -> Draws:
    """For a GPU, whose memory is slow: the numbers stay in registers if they are few."""
    names, groups = [f"w{k}" for k in range(sources)], -(-sources // 4)
    if sources in _PICKS:
        call = "z0, z1, z2, z3 = normals(key, path, drawn, 0)"
        return Draws([*_every(_STEPS_PER_CALL[sources], call), _PICKS[sources]], names, 0)
    if groups == 1:
        return Draws(["w0, w1, w2, w3 = normals(key, path, step, 0)"], names, 0)
    lines = [
        f"for group in range({groups}):",
        "    z0, z1, z2, z3 = normals(key, path, step, group)",
        *(f"    store(scratch, spare + 4 * group + {k}, column, z{k})" for k in range(4)),
    ]
    return Draws(lines, [f"load(scratch, spare + {k}, column)" for k in range(sources)], 4 * groups)


def _every(steps: int, line: str) -> list[str]:
    shift = steps.bit_length() - 1
    return [f"if seldom(step >> {shift} != drawn):", f"    drawn = step >> {shift}", f"    {line}"]
