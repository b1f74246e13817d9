"""Runs each learned model beside the true chain, on the same noise, and keeps their running sums."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import xarray as xr

from ergodrift.engine.ensemble import Sums
from ergodrift.pipeline import outputs
from ergodrift.pipeline.job import Job
from ergodrift.pipeline.stages import survey
from ergodrift.statistics.coupling import aligned, is_resolved, pinned_means
from ergodrift.statistics.design import Design
from ergodrift.statistics.longrun import LongRun
from ergodrift.statistics.survey import Survey
from ergodrift.storage import artifacts

GROUPS = 16
# Coupling gains nothing on a chaotic drift. A run then stops at this multiple of the data's length.
_LONGEST = 256
_DIMENSIONS = {
    "count": (),
    "powers": ("channel", "power"),
    "products": ("product",),
    "histogram": ("channel", "bin"),
}


def run(job: Job) -> None:
    (truth, step), found, settings = survey.system(job), survey.load(job), job.parameters
    models = dict(zip(job.replicates, artifacts.load_models(job.input("models")), strict=True))
    layout, pinned = design(job, found), pinned_means(truth, found.states)
    part, parts = settings["part"]
    paths, data_duration = settings["paths"] // parts, settings["samples"] * step / settings["paths"]

    def measure(replicate: int) -> Sums:
        long_run = LongRun(
            [truth, aligned(models[replicate], truth, found.states[:, : truth.dimension])],
            layout,
            found.burn_in,
            paths,
            (*settings["seed"], 3, settings["samples"], replicate),
            GROUPS // parts,
            outputs.FileJournal(job, replicate),
            first_path=part * paths,
            start=found.starts(paths, part * paths),
            observables=truth.observables(settings["observables"]),
            threads=job.threads,
            device=settings["device"],
        )
        if settings["duration"]:
            return long_run.extend_to(settings["duration"])
        duration = max(100 * found.correlation_time, data_duration / 4)
        longest = max(8 * duration, _LONGEST * data_duration)
        while True:
            sums = long_run.extend_to(duration)
            # A resumed run is past the checks that it has already failed.
            if long_run.duration == duration and (
                duration >= longest or is_resolved(layout, sums, data_duration / duration, pinned)
            ):
                return sums
            duration = min(2 * duration, longest)

    def pack(results: Sequence[Sums]) -> xr.Dataset:
        stacked, meter = vars(Sums.combine(np.stack, results)), layout.meter(2, cost=1)
        stacked["histogram"] = stacked["histogram"].astype(np.min_scalar_type(int(stacked["count"].max())))
        names = [
            f"{side} {name}"
            for side in ("true", "learned")
            for name in (*truth.variables, *settings["observables"])
        ]
        coordinates = {
            "channel": names,
            "power": [1, 2, 3, 4],
            "centre": ("channel", meter.centres),
            "position": (("channel", "bin"), np.tile(layout.positions, (2, 1))),
            "later": ("product", meter.products[:, 0]),
            "earlier": ("product", meter.products[:, 1]),
            "lag": ("product", meter.products[:, 2] * meter.spacing * step),
        }
        data = {name: (("replicate", "group", *own), stacked[name]) for name, own in _DIMENSIONS.items()}
        return xr.Dataset(data, coordinates)

    outputs.write_replicates(job, measure, pack, unpack)


def unpack(dataset: xr.Dataset) -> list[Sums]:
    return [
        Sums(*parts)
        for parts in zip(*(dataset[name].values.astype(float) for name in _DIMENSIONS), strict=True)
    ]


def design(job: Job, found: Survey) -> Design:
    step = job.parameters["system"]["step"]
    lags = job.parameters["lags"] or [round(max(1, float(f"{found.correlation_time / step:.1g}")) * step, 12)]
    unbounded = replace(found, dynamics=replace(found.dynamics, bounds={}))  # As a learned model may be.
    return Design.from_survey(unbounded, step, lags, delays=48, bins=64)
