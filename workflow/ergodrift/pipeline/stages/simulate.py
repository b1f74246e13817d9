"""Simulates each replicate's path, and keeps a state and the step that follows it every `stride` steps."""

import numpy as np
import xarray as xr

from ergodrift.engine.ensemble import Ensemble
from ergodrift.pipeline import outputs
from ergodrift.pipeline.job import Job
from ergodrift.pipeline.stages import survey
from ergodrift.statistics.survey import sampling_stride

_VALUES_PER_CALL = 2**20


def run(job: Job) -> None:
    (truth, step), found, settings = survey.system(job), survey.load(job), job.parameters
    stride = settings["stride"] or sampling_stride(found.correlation_time, step)
    burn_in = found.burn_in if settings["burn_in"] is None else settings["burn_in"]
    early = int(np.ceil(burn_in / (stride * step)))
    count, replicates = early + job.details["samples"], job.replicates
    seed, device = (*settings["seed"], 1), settings["device"]
    ensemble = Ensemble(
        [truth], step, len(replicates), seed, first_path=replicates.start, threads=1, device=device
    )
    # Single precision halves the files. About the mean, its rounding is far below any sampling error.
    origin = found.states.mean(axis=0)
    state, increment = np.empty((2, len(replicates), count, truth.dimension), np.float32)
    size = max(1, _VALUES_PER_CALL // (len(replicates) * truth.dimension))
    for first in range(0, count, size):
        pairs = ensemble.record(2 * min(size, count - first), (stride - 1, 1))
        state[:, first : first + size] = pairs[:, ::2] - origin
        increment[:, first : first + size] = pairs[:, 1::2] - pairs[:, ::2]
    dimensions = "replicate", "sample", "variable"
    data = {
        "origin": ("variable", origin),
        "state": (dimensions, state, {"long_name": "state minus origin"}),
        "increment": (dimensions, increment, {"long_name": "change over the next step"}),
    }
    coordinates = {"replicate": list(replicates), "variable": list(truth.variables)}
    outputs.write(job, xr.Dataset(data, coordinates, {"step": step, "stride": stride, "burn_in": burn_in}))
