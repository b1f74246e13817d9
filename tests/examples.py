"""Models and data that several tests share."""

import os
from pathlib import Path

import numpy as np
import pytest

import ergodrift
from ergodrift.learn import learner_class
from ergodrift.learn.samples import Samples
from ergodrift.models.catalogue import lookup
from ergodrift.models.dynamics import from_expressions


def unchecked_fit(*arguments, **options):
    """For tests of what is learned. The checks have their own, and take longer than most fits."""
    return ergodrift.fit(*arguments, check=False, **options)


def system(name, dimension=None):
    return from_expressions(**lookup(name, dimension))


def independent_samples(truth, count, seed, spread=1.0):
    """Gaussian states with labels (19), made without the engine."""
    rng = np.random.default_rng(seed)
    x = truth.start + spread * rng.standard_normal((count, truth.dimension))
    noise = truth.noise(x, rng.standard_normal((count, truth.noise.sources)))
    return Samples(truth.variables, x, truth.drift(x) + noise / np.sqrt(truth.step), truth.step)


def learned(truth, method, count=4000, **settings):
    return learner_class(method)(**settings).fit(
        independent_samples(truth, count, 0), np.random.default_rng(0)
    )


def real_series(name):
    if "ERGODRIFT_TEST_DATA" not in os.environ:
        pytest.skip("ERGODRIFT_TEST_DATA is not set")
    return Path(os.environ["ERGODRIFT_TEST_DATA"], name)
