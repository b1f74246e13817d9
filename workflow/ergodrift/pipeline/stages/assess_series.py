"""The statistics of a model of a measured series, and its checks against the data."""

from ergodrift.analysis.questions import Questions
from ergodrift.pipeline import outputs
from ergodrift.pipeline.job import Job
from ergodrift.pipeline.stages import read_series
from ergodrift.storage import artifacts
from ergodrift.validation.assess import assess


def run(job: Job) -> None:
    (model,), (series, _) = artifacts.load_models(job.input("model")), read_series.load(job)
    long_run, settings = artifacts.read(job.input("run")).drop_attrs(deep=False), job.parameters
    simulated, questions = long_run if "mean" in long_run else None, Questions(**settings["questions"])
    outputs.write(job, assess(model, series, settings["lags"], settings["seed"], simulated, questions))
