"""Selects the training samples: those after the burn-in. Each sample size N is the first N of them.

The artifact names rows of the simulation, and does not copy them, which would double a study's size.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np
import xarray as xr

from ergodrift.learn.samples import Samples
from ergodrift.pipeline import outputs
from ergodrift.pipeline.job import Job, shard_of
from ergodrift.storage import artifacts

_PREVIEW = 4096


def run(job: Job) -> None:
    with artifacts.open_artifact(job.input("simulated")) as simulated:
        interval = simulated.attrs["stride"] * simulated.attrs["step"]
        first = int(np.ceil(simulated.attrs["burn_in"] / interval))
        states = simulated["state"].isel(sample=slice(first, first + _PREVIEW)).astype(float).load()
        facts = {"first": first, "count": simulated.sizes["sample"] - first, "interval": interval}
    centred = states - states.mean("sample")
    memory = (centred * centred.shift(sample=1)).mean("sample") / (centred**2).mean("sample")
    memory.attrs["long_name"] = "correlation of successive samples; the paper assumes 0"
    outputs.write(job, xr.Dataset(facts | {"serial_correlation": memory.fillna(0)}))


@contextmanager
def samples(job: Job, count: int) -> Iterator[Callable[[int], Samples]]:
    """Gives a replicate's first `count` states, with their labels (19).

    A shard stays open from one replicate to the next, because opening it costs more than a small fit.
    """
    with ExitStack() as stack:

        @lru_cache(maxsize=1)
        def rows_in(selection: str, simulation: str) -> xr.Dataset:
            stack.close()
            first = int(artifacts.read(selection)["first"])
            shard = stack.enter_context(artifacts.open_artifact(simulation))
            return shard.isel(sample=slice(first, first + count))

        def of(replicate: int) -> Samples:
            paths = (
                next(path for path in job.inputs[name] if replicate in shard_of(Path(path)))
                for name in ("selected", "simulated")
            )
            rows = rows_in(*paths).sel(replicate=replicate)
            states, step = rows["state"].values + rows["origin"].values, rows.attrs["step"]
            labels = rows["increment"].values / np.float64(step)
            return Samples(tuple(rows["variable"].values.tolist()), states, labels, float(step))

        yield of
