"""Draws one experiment's figures."""

from importlib import import_module

from ergodrift.pipeline import outputs
from ergodrift.pipeline.job import Job
from ergodrift.report import style
from ergodrift.storage import artifacts


def run(job: Job) -> None:
    figures = import_module(f"ergodrift.report.experiments.{job.parameters['name']}")
    with outputs.new_folder(job) as folder:
        style.save(figures.plates(artifacts.read(job.input("measured"))), folder)
