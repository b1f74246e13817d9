"""Writes the folder of one fit, exactly as `ergodrift fit` does."""

from ergodrift.pipeline import outputs
from ergodrift.pipeline.job import Job
from ergodrift.report.fit.folder import write_fit
from ergodrift.storage import artifacts


def run(job: Job) -> None:
    with outputs.new_folder(job) as folder:
        write_fit(artifacts.load_models(job.input("model"))[0], artifacts.read(job.input("assessed")), folder)
