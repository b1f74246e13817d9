"""Long runs on the CPU, against a plain Numba loop, batched NumPy, a JAX scan and diffrax."""

import os
import time
from collections.abc import Callable, Iterator
from functools import partial

import numba
import numpy as np
from table import Row, require_agreement
from workloads import Workload, cubic, lorenz96, ours, relu, spectral, timed, transcendental

from ergodrift.engine import lanes
from ergodrift.engine.ensemble import Ensemble
from ergodrift.engine.primitives import fma, load, store
from ergodrift.engine.tables import tabulated
from ergodrift.statistics.design import Design
from ergodrift.statistics.survey import survey

PATHS = 256
cpu_timed = partial(timed, clock=time.process_time)


def numba_loop(work: Workload, paths: int, steps: int) -> Callable[[], float]:
    drift, step = numba.njit(work.loop, fastmath=True, inline="always"), work.model.step
    start, spread, dimension = work.model.start, work.sigma * step**0.5, work.model.dimension

    @numba.njit(fastmath=True)
    def run(rng):
        x, b, sums = np.zeros((paths, dimension)) + start, np.zeros(dimension), np.zeros((2, dimension))
        for _ in range(steps):
            for path in range(paths):
                drift(x[path], b)
                for k in range(dimension):
                    x[path, k] = value = x[path, k] + step * b[k] + spread * rng.standard_normal()
                    sums[0, k] += value
                    sums[1, k] += value * value
        return sums[1, 0] / (paths * steps)

    return lambda: run(np.random.Generator(np.random.SFC64(0)))


def batched_numpy(work: Workload, drift: Callable, paths: int, steps: int) -> Callable[[], float]:
    def run() -> float:
        rng, x = np.random.Generator(np.random.SFC64(0)), np.tile(work.model.start, (paths, 1))
        first, second, step = 0 * x, 0 * x, work.model.step
        for _ in range(steps):
            x += step * drift(np, x) + work.sigma * step**0.5 * rng.standard_normal(x.shape)
            first += x
            second += x * x
        return second[:, 0].mean() / steps

    return run


def answer_range(work: Workload, paths: int, steps: int) -> tuple[float, float]:
    """ergodrift's answer, and how far another seed may lie from it."""
    answers = [ours(work, paths, steps, seed=seed)() for seed in range(12)]
    return np.mean(answers), 6 * np.std(answers, ddof=1)


def peer_times(work: Workload, steps: int) -> dict[str, float]:
    """Nanoseconds per path and step, for each peer at the better of two numbers of paths."""
    import jax_peers

    results, drift = {}, next(iter(work.drifts.values()))
    for paths, length in (PATHS, steps), (16 * PATHS, steps // 16):
        peers = {
            "Numba loop": numba_loop(work, paths, length),
            "NumPy": batched_numpy(work, drift, paths, length),
            "diffrax": jax_peers.euler(work, drift, paths, length),
        }
        for form, written in work.drifts.items():
            peers[f"JAX scan, {form}"] = jax_peers.scan(work, written, paths, length, "threefry2x32", 1)
        expected = answer_range(work, paths, length)
        for name, run in peers.items():
            seconds, answer = cpu_timed(run, 1)
            require_agreement(name, answer, *expected)
            peer = name.partition(",")[0]
            results[peer] = min(results.get(peer, np.inf), 1e9 * seconds / (paths * length))
    return dict(sorted(results.items(), key=lambda entry: entry[1]))


def peak_flops() -> float:
    """Independent chains of vector multiply-adds, which fill the arithmetic units."""
    # Half of the vector registers: enough to hide the latency, and none is spilled.
    width = 128 if np._core._multiarray_umath.__cpu_features__.get("X86_V4") else 32
    columns_from = lanes.columns_of(width)

    @numba.njit
    def chains(out, count):
        column = columns_from(0)
        x = load(out, 0, column)
        for _ in range(count):
            x = fma(x, 0.999, 0.1)
        store(out, 0, column, x)

    seconds, _ = cpu_timed(lambda: chains(np.random.default_rng(0).random((1, width)), 10**7))
    return 2 * width * 10**7 / seconds


def cases() -> Iterator[tuple[str, Workload, int, int]]:
    """Each with its name, its target, and the steps that the peers take."""
    yield "x − x³", cubic(), 3, 2**15
    for name in "exp", "sin", "tanh":
        yield f"a drift with `{name}`", transcendental(name), 3, 2**14
    yield "Lorenz-96 in 40 variables", lorenz96(), 3, 2**11
    yield "256 ReLU features, 3 variables", relu(), 4, 2**11
    for dimension in 1, 2, 3:
        yield f"a spectral model, {dimension}-D", spectral(dimension), 20 if dimension < 3 else 3, 2**11


def rows() -> Iterator[Row]:
    for name, work, target, steps in cases():
        length = 2**16 if work.model.dimension < 3 else 2**13
        own = 1e9 * cpu_timed(ours(work, PATHS, length, threads=1))[0] / (PATHS * length)
        theirs = peer_times(work, steps)
        listed = ", ".join(f"{peer} {nanoseconds:.3g}" for peer, nanoseconds in theirs.items())
        yield Row(f"Long run: {name}", f"{own:.3g} ns", listed, min(theirs.values()) / own, target)
        if "ReLU" in name:
            rate, peak = work.flops / own, peak_flops() / 1e9
            yield Row(
                "… its share of the FMA peak",
                f"{rate:.0f} GFLOP/s",
                f"{peak:.0f} GFLOP/s (peak)",
                rate / peak,
                0.6,
            )
        if "ReLU" in name or "spectral" in name:
            full = 1e9 * cpu_timed(with_everything(work, length))[0] / (PATHS * length)
            yield Row(
                "… with densities and 100 lags",
                f"{full:.3g} ns",
                f"{own:.3g} ns (without)",
                full / own,
                1.5,
                True,
            )


def with_everything(work: Workload, steps: int) -> Callable[[], float]:
    """The measurements of `statistics`, at the rate at which it takes them."""
    step = work.model.step
    design = Design.from_survey(survey(work.model, step), step, [])
    design = Design(**vars(design) | {"delays": design.delays[1] * np.arange(101)})
    meter = design.meter(1, Ensemble([tabulated(work.model)], step, 1).cost)
    past = meter.products[:, 2].max() * meter.spacing
    return ours(work, PATHS, (steps - past) // (meter.spacing * meter.every), meter, threads=1)


def one_path() -> Iterator[Row]:
    """The other peers pay their overhead for a single path, and are far slower than the loop."""
    for name, work, _, steps in cases():
        (own, _), (theirs, answer) = (cpu_timed(run(work, 1, PATHS * steps)) for run in (ours, numba_loop))
        require_agreement("Numba loop", answer, *answer_range(work, 1, PATHS * steps))
        own, theirs = (1e9 * seconds / (PATHS * steps) for seconds in (own, theirs))
        yield Row(f"One path: {name}", f"{own:.3g} ns", f"{theirs:.3g} ns (Numba loop)", theirs / own)


def threads(cores: set[int]) -> Iterator[Row]:
    pinned = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    for name, work, steps in ("x − x³", cubic(), 2**21), ("256 ReLU features", relu(), 2**16):
        one, two = (timed(ours(work, PATHS, steps, threads=count))[0] for count in (1, 2))
        yield Row(f"Two threads: {name}", f"{two:.2f} s", f"{one:.2f} s (one thread)", one / two, 1.8)
    os.sched_setaffinity(0, pinned)
