"""A chain's invariant law as a large set of states, from which the papers' independent samples are drawn."""

import numpy as np

from ergodrift.engine.ensemble import Ensemble
from ergodrift.learn.samples import Samples
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array, Field
from ergodrift.statistics.survey import survey

_PATHS, _RECORDS, _NODES, _LONGEST_GAP = 128, 2048, 2048, 1024


class Population:
    """`nodes` and `weights` integrate over the states, with every one of the outermost as its own node."""

    def __init__(self, dynamics: Dynamics, seed: int) -> None:
        assert dynamics.step is not None
        self.dynamics, self.step = dynamics, dynamics.step
        found = survey(dynamics, self.step, (seed, 0))
        ensemble = Ensemble([dynamics], self.step, _PATHS, (seed, 1), threads=1)
        ensemble.skip(int(np.ceil(found.burn_in / self.step)))
        gap = int(np.clip(found.correlation_time / self.step / 2, 1, _LONGEST_GAP))
        self.states = ensemble.record(_RECORDS, (gap, gap)).reshape(-1, dynamics.dimension)
        self.drifts = dynamics.drift.evaluate(self.states)
        self.sigma = dynamics.noise.sigma(self.states[:1])[0]
        self.diffusion = self.sigma @ self.sigma.T

        # A fit's error gathers in the tails, so an even thinning would measure it poorly.
        self.centre, self.spread = self.states.mean(axis=0), self.states.std(axis=0)
        inward = np.argsort(-(((self.states - self.centre) / self.spread) ** 2).sum(axis=1))
        edges = np.unique(np.round(len(inward) * np.linspace(0, 1, _NODES + 1) ** 3).astype(int))
        chosen = inward[(edges[:-1] + edges[1:]) // 2]
        self.nodes, self.truth = self.states[chosen], self.drifts[chosen]
        self.weights = np.diff(edges) / len(inward)

    def draw(self, count: int, rng: np.random.Generator, step: float | None = None) -> Samples:
        """Independent pairs (19). Another `step` changes the labels' noise, and not the law of the states."""
        step, rows = step or self.step, rng.integers(len(self.states), size=count)
        noise = rng.standard_normal((count, self.sigma.shape[1])) @ self.sigma.T / np.sqrt(step)
        return Samples(self.dynamics.variables, self.states[rows], self.drifts[rows] + noise, step)

    def mean_square(self, values: Array) -> float:
        """π(‖values‖²), for values at the nodes."""
        return float(self.weights @ (values**2).sum(axis=1))

    def error(self, drift: Field) -> float:
        """The generalisation error (29)."""
        return self.mean_square(drift.evaluate(self.nodes) - self.truth)

    def projection(self, features: Array) -> Array:
        """The sum of `features` that lies nearest the true drift in L²(π), at the nodes (41, 61)."""
        root = np.sqrt(self.weights)[:, None]
        return features @ np.linalg.lstsq(root * features, root * self.truth, rcond=1e-7)[0]
