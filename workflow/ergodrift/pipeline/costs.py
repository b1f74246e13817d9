"""Rough needs of each job, from its size: CPU seconds, bytes of memory and bytes on disk.

They set cluster requests and the dry run's totals. The rates are about twice those of a recent core.
"""

from math import ceil, prod
from typing import Any, NamedTuple

MEGABYTE = 2**20
# Python, NumPy, xarray and a compilation.
BASE_MEMORY = 450 * MEGABYTE
# What a node of 16 GB has left for jobs.
NODE_MEMORY = 15_000 * MEGABYTE
_VALUES_PER_SAMPLE_JOB, _VALUES_PER_LEARN_JOB = 2**25, 2**26


class Cost(NamedTuple):
    seconds: float = 2.0
    memory: float = 0.0
    size: float = 1e5
    threads: int = 1


def request(memory: float, seconds: float, attempt: int) -> dict[str, int]:
    """Megabytes and minutes, which double with each retry. A job that fits a small node stays on one."""
    need, growth = BASE_MEMORY + memory, 2 ** (attempt - 1)
    asked = min(growth * need, NODE_MEMORY) if need <= NODE_MEMORY else growth * need
    return {"mem_mb": ceil(asked / MEGABYTE), "runtime": ceil(growth * (2 + 4 * seconds / 60))}


def shard_sizes(samples: int, dimension: int) -> tuple[int, int]:
    """Replicates per simulation and per fit. Powers of two, so that shards of different stages line up."""
    fitting = (values // (samples * dimension) for values in (_VALUES_PER_SAMPLE_JOB, _VALUES_PER_LEARN_JOB))
    simulated, learned = (min(64, 1 << max(0, count.bit_length() - 1)) for count in fitting)
    return simulated, learned


def survey(dimension: int) -> Cost:
    return Cost(3 + dimension / 4, 2e6 * dimension, 7e4 * dimension)


def simulate(replicates: int, samples: int, dimension: int, stride: int | None) -> Cost:
    size = 8 * replicates * samples * dimension
    return Cost(3 + 3e-9 * max(8, replicates) * samples * dimension * (stride or 32), 2 * size + 1e8, size)


def features(learner: dict[str, Any], samples: int, dimension: int) -> float:
    """About how many features a learner will evaluate."""
    return {
        "linear": dimension + 1,
        "relu": learner.get("features") or min(1024, 7 * dimension**0.5 * samples**0.25),
        "spectral": learner.get("landmarks")
        or 40 + 3 * (learner.get("modes") or 12 * min(dimension, 6) ** 1.5),
    }.get(learner["method"], 64 * dimension)


def learn(replicates: int, samples: int, dimension: int, width: float) -> Cost:
    each = 0.03 + samples * width * (2e-9 + 4e-11 * width)
    memory = 64 * samples * dimension + 8 * width * (8 * width + 16_000)
    return Cost(1 + replicates * each, memory, replicates * (8e3 + 16 * dimension * width))


def longrun(replicates: int, steps: float, paths: int, channels: int, lags: int, width: float) -> Cost:
    """`steps` counts all paths of one replicate."""
    rows = 2 * channels * (120 + channels * (1 + lags))
    size = 128 * rows * replicates
    seconds = 3 + replicates * steps * channels * (4 + width / 5) * 1e-9
    memory = 3 * size + 32 * paths * (rows + 1024 * channels)
    # A thread takes a block of 32 paths, and is worth asking for only in a long job.
    return Cost(seconds, memory, size, max(1, int(min(8, paths // 32, seconds / 30))))


def statistics(models: int, channels: int, lags: int) -> Cost:
    size = 16 * models * channels * (300 + channels * (1 + 2 * lags))
    return Cost(2 + 0.005 * models, 4 * size + 3 * 64 * 256 * channels * (120 + channels * (1 + lags)), size)


def tables(models: int, channels: int, lags: int) -> Cost:
    rows = models * channels * (2 + max(1, lags))
    return Cost(3 + 3e-5 * rows, 600 * rows + 2 * statistics(models, channels, lags).size, 150 * rows + 2e6)


def series(values: float) -> Cost:
    """For each job that reads, learns or checks a series of this many rows × variables."""
    return Cost(30 + values / 4e5, 5e8 + 96 * values, 8 * values + 1e5)


def experiment(settings: dict[str, Any], defaults: dict[str, Any], dimension: int) -> Cost:
    """Two minutes at the default size, and more in proportion."""

    def largest(block: dict[str, Any], name: str) -> float:
        return max(size) if isinstance(size := block.get(name, 1), list) else size

    sizes = "replicates", "samples", "correlation_times"
    growth = prod(largest(settings, name) / largest(defaults, name) for name in sizes)
    memory = 6e8 + (1e7 + 64 * largest(settings, "samples")) * dimension
    return Cost(120 * max(growth * dimension**0.5, 0.25), memory, 1e6)


FIGURES = Cost(10, 1e8, 2e6)
REFERENCE = Cost(10, 5e8)
