"""Draws one system's figures."""

from ergodrift.pipeline import outputs
from ergodrift.pipeline.job import Job
from ergodrift.report import style
from ergodrift.report.study_figures import plates
from ergodrift.storage import artifacts


def run(job: Job) -> None:
    results = dict(zip(job.parameters["learners"], map(artifacts.read, job.inputs["results"]), strict=True))
    with outputs.new_folder(job) as folder:
        style.save(plates(job.parameters["system"], results), folder)
