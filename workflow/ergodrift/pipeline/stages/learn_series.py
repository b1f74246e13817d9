"""Learns a model of a measured series, exactly as `ergodrift fit` does."""

from ergodrift.fitting import learn_series
from ergodrift.learn import learner_class
from ergodrift.learn.samples import Samples
from ergodrift.pipeline import outputs
from ergodrift.pipeline.job import Job
from ergodrift.pipeline.stages import read_series
from ergodrift.storage import datasets


def run(job: Job) -> None:
    learner = learner_class(job.parameters["learner"]["method"])(**job.parameters["learner"])
    model = learn_series(Samples.from_series(*read_series.load(job)), learner, job.parameters["seed"])
    outputs.write(job, datasets.to_dataset([model]))
