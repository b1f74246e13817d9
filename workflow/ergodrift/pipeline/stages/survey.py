"""A pilot run of a known system: its scales, and states drawn from its invariant law."""

import xarray as xr

from ergodrift.models.dynamics import Dynamics, from_expressions
from ergodrift.pipeline import outputs
from ergodrift.pipeline.job import Job
from ergodrift.statistics.survey import Survey, survey
from ergodrift.storage import artifacts


def run(job: Job) -> None:
    truth, step = system(job)
    observables = job.parameters["observables"]
    found = survey(truth, step, (*job.parameters["seed"], 0), truth.observables(observables))
    data = {
        "state": (("sample", "variable"), found.states),
        "correlation_time": ("variable", found.correlation_times),
        "burn_in": found.burn_in,
        "mixes": found.mixes,
    }
    outputs.write(job, xr.Dataset(data, {"variable": [*truth.variables, *observables]}))


def system(job: Job) -> tuple[Dynamics, float]:
    """The job's true system, and its step."""
    return from_expressions(**job.parameters["system"]), job.parameters["system"]["step"]


def load(job: Job) -> Survey:
    found = artifacts.read(job.input("survey"))
    states, times = found["state"].values, found["correlation_time"].values
    return Survey(states, times, float(found["burn_in"]), system(job)[0], bool(found["mixes"]))
