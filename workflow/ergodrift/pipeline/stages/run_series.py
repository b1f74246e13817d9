"""The long run of a model of a measured series. A record that establishes no invariant law gets none."""

import xarray as xr

from ergodrift.errors import NoInvariantLawError
from ergodrift.pipeline import artifacts, outputs
from ergodrift.pipeline.job import Job
from ergodrift.statistics.methods import statistics


def run(job: Job) -> None:
    (model,), settings = artifacts.load_models(job.input("model")), job.parameters
    journals = [outputs.FileJournal(job, level) for level in range(2)]
    options = {name: settings[name] for name in ("paths", "duration", "seed", "device")}
    try:
        result = statistics(
            model,
            settings["lags"],
            "simulation",
            model.chain_step,
            threads=job.threads,
            journals=journals,
            **options,
        )
    except NoInvariantLawError as error:
        result = xr.Dataset(coords={"variable": list(model.variables)}, attrs={"withheld": str(error)})
    outputs.write(job, result)
    for journal in journals:
        journal.path.unlink(missing_ok=True)
