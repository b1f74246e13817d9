"""Selects the training samples: those after the burn-in. Each sample size N is the first N of them.

The artifact names rows of the simulation, and does not copy them, which would double a study's size.
"""

from pathlib import Path

import numpy as np
import xarray as xr

from ergodrift.learn.samples import Samples
from ergodrift.pipeline import artifacts, outputs
from ergodrift.pipeline.job import Job, shard_of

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


def samples(job: Job, replicate: int, count: int) -> Samples:
    """A replicate's first `count` states, with their labels (19)."""
    selection, simulation = (
        next(path for path in job.inputs[name] if replicate in shard_of(Path(path)))
        for name in ("selected", "simulated")
    )
    first = int(artifacts.read(selection)["first"])
    with artifacts.open_artifact(simulation) as shard:
        rows, step = (
            shard.sel(replicate=replicate).isel(sample=slice(first, first + count)),
            shard.attrs["step"],
        )
        states, labels = (
            rows["state"].values + rows["origin"].values,
            rows["increment"].values / np.float64(step),
        )
        return Samples(tuple(shard["variable"].values.tolist()), states, labels, float(step))
