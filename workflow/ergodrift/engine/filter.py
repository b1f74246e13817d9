"""The Gaussian filter, compiled from the same drift and noise code as the simulator.

Each lane has its own parameters, so one pass over a record gives the likelihood and its derivatives.
"""

from collections.abc import Iterator
from functools import reduce
from textwrap import indent
from typing import Any, NamedTuple

import numpy as np

from ergodrift.engine import moments
from ergodrift.engine.devices import open_device
from ergodrift.engine.layouts import Layout
from ergodrift.engine.program import Program, packaged
from ergodrift.engine.tracing import Trace, Traced
from ergodrift.engine.writer import Writer
from ergodrift.models.equation import Parametric
from ergodrift.models.observation import Observation
from ergodrift.models.parts import Array

# A wait has two phases, with the shutter closed and open. The coefficients are taken at the midpoint of each
# substep, which the last ones predict. Those of a linear model are taken once.
_KERNEL = """\
def kernel(work, out, scratch, theta, first_path, numbers, loops, samples, waits, windows, floors, periods,
           walls, limits, rate, order, stages, once):
    column = columns_from(first_column())
    zero, d, n, observed = spread(0.0, column), {d}, {n}, {observed}
{load}
    for at in range(len(waits)):
        wait, window = item(waits, at), item(windows, at)
        if wait == np.inf:
            copy_matrix(work, PRIOR, STATE, n, column)
            wait = window
        clear_integrals(work, d, n, column)
        for phase in range(1 + (n > d)):
            span, gain = (window, 1 / window) if phase else (wait - window, 0.0)
            count = int(span * rate) + (span > 0)
            for substep in range(count):
                for stage in range(substep > 0, stages):
                    if stage == MIDPOINT:
                        advance(work, MIDPOINT, span / count / 2, 4, d, n, column)
                    factorise(work, stage, floors, d, n, column)
                    for point in range(2 * d + 1):
                        axis = min(point >> 1, d - 1)
                        side = 0.0 if point == 2 * d else REACH if point & 1 else -REACH
                        weight = 1 / 6 if side else 1 - d / 3
{coefficients}
                    solve_slopes(work, d, n, column)
                    if once:
                        stages = 0
                    else:
                        limit_slopes(work, 1.25 * count / span if order > 1 else 1e100, d, n, column)
                open_shutter(work, gain, d, n, column)
                advance(work, STATE, span / count, order, d, n, column)
                if len(walls):
                    reflect(work, walls, d, n, column)
        for k in range(observed):
            sample, innovation, variance = item(samples, at * observed + k), zero, zero + 1.0
            if sample == sample:
                error = load(theta, {p} + k, column)
                measured, period = k + d * (n > d), item(periods, k)
                low, high = item(limits, k), item(limits, observed + k)
                cut = 1.0 if sample >= high else -1.0 if sample <= low else 0.0
                sample = min(max(sample, low), high)
                innovation, variance = condition(work, measured, sample, cut, error, period, n, column)
            store(out, at * observed + k, column, innovation)
            store(out, (len(waits) + at) * observed + k, column, variance)
"""
_VALUES_PER_CALL = 2**17


class Scheme(NamedTuple):
    """How the moments are integrated between two samples."""

    rate: float  # substeps per unit of time
    order: int  # of the Taylor series
    midpoint: bool


class Filter:
    """For a model whose first variables are measured. The errors' variances come with the parameters."""

    def __init__(
        self, model: Parametric, observation: Observation, lanes: int, scales: Array, walls: Array
    ) -> None:
        observed, averaged = len(observation.noise), bool(observation.exposure)
        self._limits = observation.limits.ravel()
        self.model, self.observed, self.lanes = model, observed, lanes
        self.size = model.dimension + observed * averaged
        self._program = _write(model, observed, self.size)
        self._device: Any = open_device("cpu", self._program, lanes, threads=None)
        self._floors = (scales * (1 if model.is_linear else 1e-6)) ** 2
        self._walls = walls.ravel() if np.isfinite(walls).any() else np.zeros(0)
        self._periods = np.zeros(observed)
        for k, low, high in (angle for angle in model.angles if angle[0] < observed):
            self._periods[k] = high - low

    def innovations(
        self,
        theta: Array,
        prior: Array,
        samples: Array,
        waits: Array,
        windows: Array,
        scheme: Scheme,
        mixing: Array,
    ) -> Iterator[tuple[slice, Array, Array]]:
        """Some rows, their innovations, and the variances of those, each `(mixture, row × variable)`.

        Each row of `mixing` gives a mixture its weights on the lanes, as for a derivative.

        `theta` is `(lane, parameters and then error variances)`, and `prior` is `(lane, d, d + 1)`. A track
        begins at an infinite wait. A missing sample is NaN, and gets the innovation 0 and the variance 1.
        """
        device, n, d = self._device, self.size, self.model.dimension
        work = np.zeros((self.lanes, moments.MATRICES, n, n + 1))
        work[:, moments.PRIOR, :d, :d], work[:, moments.PRIOR, :d, n] = prior[..., :d], prior[..., d]
        spare = (0, device.blocks * device.width - self.lanes), (0, 0)
        work, theta = (
            device.per_path(np.pad(own.reshape(self.lanes, -1), spare, "edge").T) for own in (work, theta)
        )
        weights = np.split(np.pad(mixing, spare[::-1]), device.blocks, axis=1)
        size = min(len(waits), max(256, _VALUES_PER_CALL // (self.observed * device.blocks * device.width)))
        out = device.zeros(2 * size * self.observed)
        settings = float(scheme.rate), scheme.order, 1 + scheme.midpoint, self.model.is_linear
        for first in range(0, len(waits), size):
            rows = slice(first, first + size)
            data = (np.array(own[rows], dtype=float).ravel() for own in (samples, waits, windows))
            shared = (
                self._program.numbers,
                self._program.loops,
                *data,
                self._floors,
                self._periods,
                self._walls,
                self._limits,
                *settings,
            )
            device.launch((work, out, device.scratch, theta), 0, *shared)
            count = len(waits[rows]) * self.observed
            with np.errstate(all="ignore"):  # A trial step may leave the likelihood undefined.
                mixed = reduce(np.add, map(np.matmul, weights, out[:, : 2 * count].mT))
            yield rows, mixed[:, :count], mixed[:, count:]


def _write(model: Parametric, observed: int, size: int) -> Program:
    trace, d = Trace(), model.dimension
    x, theta = (
        trace.inputs(f"{letter}{k}" for k in range(count))
        for letter, count in (("x", d), ("p", len(model.names)))
    )
    inputs = np.hstack([np.clip(x, *model.limits) if np.isfinite(model.limits).any() else x, theta])
    drift: Any = model.drift(inputs)
    one, zero, sources = trace.number(1), trace.node("zero"), range(model.noise.sources)
    units: list[Any] = [
        Traced(trace, [trace.node("zero + {}", one) if k == source else zero for k in sources])
        for source in sources
    ]
    sigma: list[Any] = [model.noise(inputs, unit) for unit in units]
    diffusion = {
        (i, j): trace.dot((column.columns[i], column.columns[j]) for column in sigma)
        for i in range(d)
        for j in range(i + 1)
    }
    writer = Writer(trace, Layout.LANES)
    lines = [
        f"x{i} = fma(entry(work, FACTOR, {i}, axis, n, column), side, entry(work, FACTOR, {i}, n, n, column))"
        for i in range(d)
    ]
    lines += writer.lines([*drift.columns, *diffusion.values()])
    for i, node in enumerate(drift.columns):
        lines.append(f"increase(work, FORCING, {i}, n, n, column, {node.name} * weight)")
        lines.append(f"increase(work, SLOPE, {i}, axis, n, column, {node.name} * (side / 6))")
    for (i, j), node in diffusion.items():
        lines += [
            f"increase(work, FORCING, {a}, {b}, n, column, {node.name} * weight)"
            for a, b in sorted({(i, j), (j, i)})
        ]
    load = [f"p{k} = load(theta, {k}, column)" for k in range(len(model.names))]
    source = _KERNEL.format(
        d=d,
        n=size,
        observed=observed,
        p=len(model.names),
        load=indent("\n".join(load), " " * 4),
        coefficients=indent("\n".join(lines), " " * 24),
    )
    return packaged(source, trace, writer, trace.scratch_rows, channels=observed, live=size * (size + 8))
