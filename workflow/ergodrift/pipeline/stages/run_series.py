"""The long run of a model of a measured series, where its assessment needs one."""

import xarray as xr

from ergodrift.errors import NoInvariantLawError
from ergodrift.models.dynamics import Dynamics
from ergodrift.pipeline import outputs
from ergodrift.pipeline.job import Job
from ergodrift.statistics.exact import applies
from ergodrift.statistics.methods import statistics
from ergodrift.storage import artifacts


def run(job: Job) -> None:
    (model,), settings = artifacts.load_models(job.input("model")), job.parameters
    journals = [outputs.FileJournal(job, level) for level in range(2)]
    options = {name: settings[name] for name in ("paths", "duration", "seed", "device")}
    options |= {"threads": job.threads, "journals": journals}
    if applies(model):
        result = _no_run(model, "the statistics of this model are computed exactly.")
    elif not settings["lags"]:
        result = _no_run(model, "without lags, the assessment sizes its own run by the data.")
    else:
        try:
            result = statistics(model, settings["lags"], "simulation", model.chain_step, **options)
        except NoInvariantLawError as error:
            result = _no_run(model, str(error))
    outputs.write(job, result)
    for journal in journals:
        journal.path.unlink(missing_ok=True)


def _no_run(model: Dynamics, reason: str) -> xr.Dataset:
    return xr.Dataset(coords={"variable": list(model.variables)}, attrs={"no_run": reason})
