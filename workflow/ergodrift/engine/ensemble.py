"""Many paths of one model, or of several models on the same noise (73). The only simulation path."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ergodrift.engine.accumulators import POWERS
from ergodrift.engine.devices import Device, open_device
from ergodrift.engine.layouts import Layout
from ergodrift.engine.program import write_program
from ergodrift.errors import DivergenceError, InputError
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array, Field
from ergodrift.progress import track

# Beyond this a fourth moment overflows, and no meaningful state gets near it.
_DIVERGED = 1e60
# Records are rearranged within the cache, unless that leaves a call too few of them.
_CACHE_BYTES, _RING_BYTES = 2**20, 2**25
_MAX_PAST_BYTES = 4e9
# Days of work for the cheapest model.
MAX_STEPS = 10**14

Seed = int | Sequence[int]


def require_reach(place: str, steps: float, step: float) -> None:
    if not steps <= MAX_STEPS:
        raise InputError(
            f"{place} would take {steps:.3g} steps of {step:g} on each path, and the limit is "
            f"{MAX_STEPS:.0e}. Use a shorter time or a longer step."
        )


@dataclass(frozen=True)
class Meter:
    """What to sum along a run. A record is taken every `spacing` steps, and every `every`-th is summed."""

    # Subtracted from each channel first, so that a large mean costs no accuracy.
    centres: Array
    spacing: int = 1
    every: int = 1
    # Rows of (channel a, channel b, lag in records), for the sums of a(t)·b(t − lag).
    products: NDArray[np.int64] = field(default_factory=lambda: np.empty((0, 3), np.int64))
    # (channels, bins + 1), evenly spaced and not centred.
    edges: Array | None = None


@dataclass(frozen=True)
class Sums:
    """Totals for groups of paths, along the first axis."""

    count: Array
    powers: Array  # (group, channel, power 1 to 4)
    products: Array  # (group, product)
    histogram: Array  # (group, channel, bin)

    @staticmethod
    def combine(how: Callable[[list[Array]], Array], parts: Sequence["Sums"]) -> "Sums":
        return Sums(*(how([getattr(part, f.name) for part in parts]) for f in fields(Sums)))


class Ensemble:
    """Paths `first_path`, `first_path + 1`, … of the Euler-Maruyama chain.

    A path's values depend on the seed and its number, and not on the threads, the other paths or the
    way a run is cut into calls. `start` is one state, or one for each path, and all models share it.
    """

    def __init__(
        self,
        models: Sequence[Dynamics],
        step: float,
        paths: int,
        seed: Seed = 0,
        *,
        start: ArrayLike | None = None,
        first_path: int = 0,
        observables: Field | None = None,
        threads: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.models, self.step, self.paths, self.first_path = models, step, paths, first_path
        self.steps_taken = 0
        self._program = write_program(models, step, observables, Layout.of(device, paths))
        self._key = np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]
        self._device = open_device(device, self._program, paths, threads)
        self._coefficients = [self._device.shared(a) for a in (self._program.numbers, self._program.loops)]
        self.restart(models[0].start if start is None else start)

    @property
    def channels(self) -> int:
        return self._program.channels

    @property
    def cost(self) -> int:
        """The work of one step of one path, in units of about a nanosecond."""
        return len(self._state) + self._program.work // 128

    def restart(self, start: ArrayLike) -> None:
        """Move the paths to other states. Their noise goes on."""
        states = np.broadcast_to(start, (self.paths, self.models[0].dimension))
        self._state = self._padded(np.tile(states.T.astype(float), (len(self.models), 1)))

    def skip(self, steps: int) -> None:
        """Advance without recording."""
        require_reach("this run", steps, self.step)
        size, buffers = self._steps_per_call(), self._plain_buffers(1)
        for done in track(range(0, steps, size), "Simulating"):
            self._run(buffers, 0, 1, (min(size, steps - done), 0))

    def record(self, records: int, gaps: tuple[int, int] = (1, 1), out: Array | None = None) -> Array:
        """`(path, record, channel)`. Records follow `gaps[0]` and `gaps[1]` steps, in turn."""
        require_reach("this run", records * max(gaps), self.step)
        result = np.empty((self.paths, records, self.channels)) if out is None else out
        row = 8 * self.channels * self._state.shape[1]
        fits = min(max(32, _CACHE_BYTES // row), _RING_BYTES // row)
        size = 2 ** int(np.log2(max(2, min(fits, 2 * records, self._steps_per_call() // max(1, *gaps)))))
        buffers = self._plain_buffers(size)
        for done in track(range(0, records, size), "Simulating"):
            self._run(buffers, 0, count := min(size, records - done), gaps)
            result[:, done : done + size] = buffers.records()[: self.paths, :count]
        return result

    def watch(self, meter: Meter) -> "Watch":
        """Start to measure. This first runs for the longest lag, to have a past to multiply with."""
        return Watch(self, meter)

    def _padded(self, rows: Array) -> Array:
        """Spare lanes repeat the last path, and are never read."""
        return np.pad(rows, ((0, 0), (0, self._device.blocks * self._device.width - self.paths)), mode="edge")

    def _steps_per_call(self) -> int:
        return max(1024, self._device.work_per_call // (self._state.shape[1] * self.cost))

    def _plain_buffers(self, records: int) -> "_Buffers":
        return _Buffers(self._device, Meter(np.zeros(self.channels)), records)

    def _run(
        self, buffers: "_Buffers", first: int, stop: int, gaps: tuple[int, int], sums: Any = None
    ) -> None:
        after = self._launch(buffers, first, stop, gaps, sums)
        odd = stop // 2 - first // 2
        end = self.steps_taken + odd * gaps[1] + (stop - first - odd) * gaps[0]
        if not (np.abs(after[:, : self.paths]) < _DIVERGED).all():
            raise self._divergence(end)
        self._state, self.steps_taken = after, end

    def _launch(self, buffers: "_Buffers", first: int, stop: int, gaps: tuple[int, int], sums: Any) -> Array:
        state, every = self._device.per_path(self._state), buffers.meter.every
        chunk = 0 if sums is None else buffers.chunk
        scratch = self._device.scratch
        arrays = state, buffers.ring, scratch if sums is None else sums, scratch
        counts = self.steps_taken, first, stop, (int(gaps[0]), int(gaps[1])), buffers.length, chunk, every
        shared = *self._coefficients, *buffers.shared, self._key, *counts, buffers.bins
        self._device.launch(arrays, self.first_path, *shared)
        return self._device.fetch(state)

    def _divergence(self, end: int) -> DivergenceError:
        """Find the first bad step, by running again from the last good state in ever shorter jumps."""
        buffers, jump = self._plain_buffers(1), 4096
        while True:
            jump = min(jump, end - self.steps_taken)  # A path that is too large there may come back later.
            after = self._launch(buffers, 0, 1, (jump, 0), None)
            bad = np.argwhere(~(np.abs(after[:, : self.paths]) < _DIVERGED))
            if not len(bad):
                self._state, self.steps_taken = after, self.steps_taken + jump
            elif jump > 1:
                jump //= 2
            else:
                row, path = bad[0]
                model, variable = divmod(row, self.models[0].dimension)
                return DivergenceError(
                    f"the simulation diverged at time {(self.steps_taken + 1) * self.step:.6g}: "
                    f"{self.models[model].variables[variable]} went from {self._state[row, path]:.3g} to "
                    f"{after[row, path]:.3g} on path {self.first_path + path}. Shorten the step (now "
                    f"{self.step:g}). If that does not help, the drift does not confine the state, or a "
                    "formula is undefined where the path went."
                )


class Watch:
    """Streaming sums along an ensemble's run. Its memory does not depend on the length of the run."""

    def __init__(self, ensemble: Ensemble, meter: Meter) -> None:
        self._ensemble, self._meter = ensemble, meter
        past = int(meter.products[:, 2].max(initial=0))
        records = past + max(ensemble._device.chunk, meter.every)
        if 8 * records * ensemble.channels * ensemble.paths > _MAX_PAST_BYTES:
            raise InputError(
                f"lags: {past:,} past records of {ensemble.paths:,} paths need more than 4 GB. "
                "Use fewer paths, shorter lags, or lags that are all multiples of a longer time."
            )
        self._buffers = _Buffers(ensemble._device, meter, records)
        self._record = 0
        self._advance(past, None)

    def measure(self, samples: int, groups: int) -> Sums:
        """Sum `samples` more records on every path, and pool the paths into at most `groups` groups."""
        ensemble, bins = self._ensemble, self._buffers.bins
        rows = np.cumsum([POWERS * ensemble.channels, len(self._meter.products), bins * ensemble.channels])
        sums = ensemble._device.zeros(rows[-1])
        self._advance(samples * self._meter.every, sums)
        edges = np.linspace(0, ensemble.paths, min(groups, ensemble.paths) + 1).astype(int)
        pooled = np.add.reduceat(ensemble._device.fetch(sums)[:, : ensemble.paths], edges[:-1], axis=1).T
        powers, products, histogram = np.split(pooled, rows[:2], axis=1)
        shape = len(pooled), ensemble.channels
        count = np.diff(edges) * float(samples)
        return Sums(
            count, powers.reshape(*shape, POWERS), products, histogram.reshape(*shape, bins)[..., 1:-1]
        )

    def snapshot(self) -> dict[str, Array]:
        """All that `restore` needs to go on from here."""
        ensemble = self._ensemble
        rows = np.concatenate([ensemble._state, ensemble._device.fetch(self._buffers.ring)])
        return {"rows": rows[:, : ensemble.paths], "clock": np.array([ensemble.steps_taken, self._record])}

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        ensemble = self._ensemble
        ensemble._state, ring = np.split(ensemble._padded(snapshot["rows"]), [len(ensemble._state)])
        ensemble.steps_taken, self._record = map(int, snapshot["clock"])
        self._buffers.ring = ensemble._device.per_path(ring)

    def _advance(self, records: int, sums: Any) -> None:
        spacing, chunk, stop = self._meter.spacing, self._buffers.chunk, self._record + records
        # Whole chunks per call keep the order of additions, and so the result, the same on any machine.
        size = max(1, self._ensemble._steps_per_call() // (spacing * chunk)) * chunk
        for first in track(range(self._record, stop, size), "Measuring"):
            self._ensemble._run(self._buffers, first, min(first + size, stop), (spacing, spacing), sums)
        self._record = stop


class _Buffers:
    """A meter on a device, with a ring that holds at least the last `records` records."""

    def __init__(self, device: Device, meter: Meter, records: int) -> None:
        self.device, self.meter = device, meter
        self.length = 1 << (records - 1).bit_length()
        self.chunk = max(1, device.chunk // meter.every) * meter.every
        self.ring = device.zeros(len(meter.centres) * (self.length + 1))
        self.bins, scales = 0, np.zeros(0)
        if meter.edges is not None:
            self.bins, slope = meter.edges.shape[1] + 1, 1 / (meter.edges[:, 1] - meter.edges[:, 0])
            scales = np.column_stack([slope, 1 + (meter.centres - meter.edges[:, 0]) * slope]).ravel()
        self.shared = [device.shared(a) for a in (meter.centres, meter.products.ravel(), scales)]

    def records(self) -> Array:
        return self.device.fetch(self.ring).reshape(len(self.meter.centres), self.length + 1, -1).T
