"""The true chain's statistics: from a long run and, where the grid applies, exactly as well."""

from contextlib import suppress

import numpy as np
import xarray as xr

from ergodrift.errors import ComputationError
from ergodrift.pipeline import outputs
from ergodrift.pipeline.job import Job
from ergodrift.pipeline.stages import longrun, survey
from ergodrift.statistics.design import value_and_error
from ergodrift.statistics.exact import applies, exact_statistics
from ergodrift.statistics.longrun import DEFAULT_PATHS, LongRun, default_duration
from ergodrift.statistics.results import HEADLINE, LAYOUT, to_dataset


def run(job: Job) -> None:
    (truth, step), found = survey.system(job), survey.load(job)
    layout, observables = longrun.design(job, found), job.parameters["observables"]
    seed, field = (*job.parameters["seed"], 4), truth.observables(observables)
    long_run = LongRun(
        [truth], layout, found.burn_in, DEFAULT_PATHS["cpu"], seed, observables=field, threads=1
    )
    values, errors = value_and_error(
        layout.jackknife(long_run.extend_to(default_duration(found, long_run.ensemble)))
    )
    names, lags = [*truth.variables, *observables], layout.lags.tolist()
    reference = simulated = to_dataset(
        names, lags, layout.delays, layout.positions, values, errors, method="simulation"
    )
    if applies(truth, observables):
        # The long run has settled, so it stands wherever the grid has no answer.
        with suppress(ComputationError):
            reference = _on_the_same_bins(
                exact_statistics(truth, lags, step, observables, layout.delays), simulated
            )
    beside = {
        f"simulated_{name}{kind}": simulated[name + kind] for name in HEADLINE for kind in ("", "_error")
    }
    outputs.write(job, reference.assign(beside))


def _on_the_same_bins(exact: xr.Dataset, simulated: xr.Dataset) -> xr.Dataset:
    result = exact.drop_dims("bin").assign_coords(position=simulated["position"])
    for name in "density", "density_error":
        curves = zip(simulated["position"].values, exact["position"].values, exact[name].values, strict=True)
        result[name] = LAYOUT["density"][0], [np.interp(*curve, left=0, right=0) for curve in curves]
    return result
