"""Measures one of the papers' claims."""

from ergodrift.models.dynamics import from_expressions
from ergodrift.pipeline import outputs
from ergodrift.pipeline.experiments import experiment_class
from ergodrift.pipeline.job import Job


def run(job: Job) -> None:
    settings = job.parameters
    systems = {name: from_expressions(**equation) for name, equation in settings["systems"].items()}
    experiment = experiment_class(settings["name"])(**settings["settings"])
    outputs.write(job, experiment.measure(systems, settings["seed"]))
