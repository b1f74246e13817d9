"""Long runs with moments on one NVIDIA GPU: ergodrift, a JAX scan and diffrax, each at its best size.

Usage: python benchmarks/gpu.py
"""

import os
from itertools import product

import numpy as np
from numba import cuda
from tabulate import tabulate
from workloads import Workload, cubic, ours, relu, timed

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
import jax_peers

AGREEMENT = 0.01


@cuda.jit
def _multiply_adds(out, count):
    a = b = c = d = out[cuda.grid(1)]
    while count:
        count -= 1
        a, b, c, d = a * 0.999 + 0.1, b * 0.998 + 0.2, c * 0.997 + 0.3, d * 0.996 + 0.4
    out[cuda.grid(1)] = a + b + c + d


def peak_flops() -> float:
    """Measured float64 multiply-adds, without tensor cores."""
    out, count = cuda.to_device(np.zeros(2**22)), 2**16
    seconds, _ = timed(lambda: (_multiply_adds[2**14, 256](out, count), cuda.synchronize()))
    return 8 * count * 2**22 / seconds


def compare(name: str, work: Workload, sizes: list[int], steps: int, peak: float) -> list[list]:
    """Every method's time includes its set-up. Ours runs longer, so that all take a similar time."""
    runs = [
        ("ergodrift", "", paths, 64 * steps, ours(work, paths, 64 * steps, device="cuda"))
        for paths in (2**18, 2**19, 2**20)
    ]
    for (form, drift), paths in product(work.drifts.items(), sizes):
        runs.append(("diffrax", form, paths, steps, jax_peers.euler(work, drift, paths, steps)))
        for generator, unroll in product(("threefry2x32", "unsafe_rbg"), (1, 8)):
            run = jax_peers.scan(work, drift, paths, steps, generator, unroll)
            runs.append(("JAX scan", f"{form}, {generator}, unroll {unroll}", paths, steps, run))
    expected, best = ours(work, 2**18, steps, device="cuda")(), {}
    for method, variant, paths, length, run in runs:
        seconds, answer = timed(run, repeats=2)
        if length == steps and abs(answer / expected - 1) > AGREEMENT:
            raise SystemExit(f"{name}: {method} gives {answer}, and ergodrift {expected}.")
        print(
            f"{name}, {method}, {variant}, {paths} paths: {paths * length / seconds:.3g} steps/s", flush=True
        )
        best[method] = max(best.get(method, (0,)), (paths * length / seconds, paths, variant))
    return [
        [
            name,
            method,
            f"{rate:.2e}",
            paths,
            f"{rate * work.flops / peak:.1%}",
            f"{best['ergodrift'][0] / rate:.1f}",
            variant,
        ]
        for method, (rate, paths, variant) in best.items()
    ]


if __name__ == "__main__":
    peak = peak_flops()
    rows = compare("x − x³", cubic(), [2**20, 2**22, 2**24, 2**26], 1024, peak)
    rows += compare("256 ReLU features", relu(), [2**19, 2**22], 64, peak)
    print(f"\n{cuda.get_current_device().name}: measured peak {peak / 1e12:.1f} TFLOP/s\n")
    header = ["Drift", "Method", "Steps a second", "Paths", "Share of peak", "Our speed-up", "Best variant"]
    print(tabulate(rows, header, "github", disable_numparse=True))
