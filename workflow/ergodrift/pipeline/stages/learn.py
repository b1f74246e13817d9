"""Learns drift and diffusion from each replicate, and measures them against the truth."""

import numpy as np
import xarray as xr

from ergodrift.learn import learner_class
from ergodrift.learn.accuracy import drift_error, epsilon
from ergodrift.learn.audit import audit
from ergodrift.models.dynamics import Dynamics
from ergodrift.pipeline import outputs
from ergodrift.pipeline.job import Job
from ergodrift.pipeline.stages import subsample, survey
from ergodrift.storage import datasets


def run(job: Job) -> None:
    (truth, _), settings = survey.system(job), job.parameters
    held_out = survey.load(job).states
    learner = learner_class(settings["learner"]["method"])(**settings["learner"])

    def learn(replicate: int) -> Dynamics:
        samples = samples_of(replicate)
        model = learner.fit(samples, np.random.default_rng([*settings["seed"], 2, replicate]))
        error = epsilon(model, truth, held_out)
        return model.with_fit(
            epsilon=error,
            drift_error=drift_error(model, truth, held_out),
            audit=audit(model, samples.states, truth, error),
        )

    with subsample.samples(job, settings["samples"]) as samples_of:
        outputs.write_replicates(job, learn, lambda models: _labelled(list(models)), datasets.from_dataset)


def _labelled(models: list[Dynamics]) -> xr.Dataset:
    errors = {
        name: ("replicate", [getattr(model.fit, name) for model in models])
        for name in ("epsilon", "drift_error")
    }
    return datasets.to_dataset(models).assign(errors)
