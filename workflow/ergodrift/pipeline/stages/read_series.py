"""Subsamples a measured series: reads it, drops the burn-in, and forms the labels (19)."""

import json
from dataclasses import fields
from pathlib import Path

import xarray as xr

from ergodrift.errors import ComputationError
from ergodrift.learn.samples import Samples
from ergodrift.pipeline import outputs
from ergodrift.pipeline.job import Job
from ergodrift.pipeline.keys import file_digest
from ergodrift.series.options import ReadOptions
from ergodrift.series.read import read
from ergodrift.series.record import ROWS, Record
from ergodrift.statistics.averages import TimeAverages
from ergodrift.statistics.survey import sampling_stride
from ergodrift.storage import artifacts


def run(job: Job) -> None:
    samples, stride = samples_of(job)
    if [digest for _, digest in job.parameters["contents"]] != [
        file_digest(Path(f)) for f in job.details["files"]
    ]:
        raise ComputationError("a data file changed while the study was running. Run it again.")
    record = samples.as_record()
    facts = {own.name: getattr(record, own.name) for own in fields(record) if own.name not in ROWS}
    data = {
        "value": (("row", "variable"), record.values, {"long_name": "the tracks, end to end"}),
        "time": ("row", record.times, {"time_unit": record.time_unit}),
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
        stride = sampling_stride(TimeAverages.of(series).correlation_lag, 1)
    return Samples.from_series(series, stride), stride


def load(job: Job) -> tuple[Record, int]:
    """The series, and the stride at which to sample it."""
    stored = artifacts.read(job.input("series"))
    facts = json.loads(stored.attrs["series"])
    facts |= {
        "variables": tuple(facts["variables"]),
        "periods": {k: tuple(v) for k, v in facts["periods"].items()},
    }
    facts |= {name: stored[name].values for name in ("stepped", "continued")}
    record = Record(values=stored["value"].values, times=stored["time"].values, **facts)
    return record, int(stored.attrs["stride"])
