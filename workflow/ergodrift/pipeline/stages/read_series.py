"""Subsamples a measured series: reads it, drops the burn-in, and forms the labels (19)."""

import json
from pathlib import Path

import xarray as xr

from ergodrift.errors import ComputationError
from ergodrift.learn.samples import Samples
from ergodrift.pipeline import outputs
from ergodrift.pipeline.job import Job
from ergodrift.pipeline.keys import file_digest
from ergodrift.series.options import ReadOptions
from ergodrift.series.read import read
from ergodrift.series.record import Record
from ergodrift.series.series import Series
from ergodrift.statistics.survey import sampling_stride
from ergodrift.storage import artifacts
from ergodrift.validation.record import Record as Averages


def run(job: Job) -> None:
    samples, stride = samples_of(job)
    if [digest for _, digest in job.parameters["contents"]] != [
        file_digest(Path(f)) for f in job.details["files"]
    ]:
        raise ComputationError("a data file changed while the study was running. Run it again.")
    assert samples.series and samples.series.record
    record, facts = samples.series.record, samples.series.facts
    data = {
        "value": (("row", "variable"), record.values, {"long_name": "the tracks, end to end"}),
        "time": ("row", record.times, {"time_unit": samples.series.time_unit}),
        "stepped": ("row", record.stepped, {"long_name": "one step after the row before"}),
        "continued": ("row", record.continued, {"long_name": "later on the track of the row before"}),
        "label": (("sample", "variable"), samples.labels, {"long_name": "forward difference (x₊ − x)/step"}),
    }
    attributes = {"series": json.dumps(facts), "step": samples.step, "stride": stride}
    outputs.write(job, xr.Dataset(data, {"variable": list(samples.variables)}, attributes))


def samples_of(job: Job) -> tuple[Samples, int]:
    options = ReadOptions(**{name: job.parameters[name] for name in ReadOptions.model_fields})
    series = read(list(map(Path, job.details["files"])), options, job.parameters["burn_in"])
    if (stride := job.parameters["stride"]) == "auto":
        stride = sampling_stride(Averages.of(series, {}).fading, 1)
    return Samples.from_series(series, stride), stride


def load(job: Job) -> tuple[Series, int]:
    """The series, and the stride at which to sample it."""
    stored = artifacts.read(job.input("series"))
    facts = json.loads(stored.attrs["series"])
    facts |= {
        "variables": tuple(facts["variables"]),
        "periods": {k: tuple(v) for k, v in facts["periods"].items()},
    }
    record = Record(*(stored[name].values for name in ("value", "time", "stepped", "continued")))
    return Series.of(record, **facts), int(stored.attrs["stride"])
