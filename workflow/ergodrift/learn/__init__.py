"""Learners: a feature map and a rule for the weights, over one least-squares core."""

from importlib import import_module
from typing import Any

# Named, not imported, so that a learner's cache key covers its own code and no other learner's.
LEARNERS = {
    "auto": "ergodrift.learn.auto.learner:Auto",
    "equation": "ergodrift.learn.equation.learner:OwnEquation",
    "linear": "ergodrift.learn.linear:Linear",
    "terms": "ergodrift.learn.terms:Terms",
    "spectral": "ergodrift.learn.spectral:Spectral",
    "relu": "ergodrift.learn.relu:RandomReLU",
    "ball": "ergodrift.learn.ball:NormBall",
}


def learner_class(method: str) -> Any:
    module, name = LEARNERS[method].split(":")
    return getattr(import_module(module), name)
