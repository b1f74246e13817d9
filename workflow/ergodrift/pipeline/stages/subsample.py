"""Drops the burn-in and forms the labels (19). Each sample size N is the first N samples."""

from ergodrift.pipeline import artifacts, outputs
from ergodrift.pipeline.job import Job


def run(job: Job) -> None:
    simulated = artifacts.read(job.input("simulated"))
    samples = simulated.isel(sample=slice(simulated.attrs["burn_in_samples"], None)).rename(increment="label")
    samples["label"] /= simulated.attrs["step"]
    samples["label"].attrs["long_name"] = "forward difference (x₊ − x)/step"
    outputs.write(job, samples)
