"""The systems of the accuracy benchmark, and how each is measured."""

from dataclasses import dataclass

import numpy as np

import ergodrift

# Euler steps this short make the records those of the SDE, to a few parts in a thousand.
FINE_STEP = 0.001
BURN_IN = 20.0


@dataclass(frozen=True)
class Case:
    drift: list[str]
    noise: list[str | float]  # The diagonal of σ.
    step: float = 0.01
    points: int = 100_000
    error: float = 0.0  # The standard deviation of the measurement noise.
    positive: bool = False
    # Of the polynomial that SFI's parametric estimator is given: the truth's own, or else 7.
    degree: int = 3

    @property
    def is_imperfect(self) -> bool:
        return self.step > 0.01 or self.error > 0

    @property
    def truth(self) -> ergodrift.SDE:
        names = list("xyzw"[: len(self.drift)])
        noise = [[size if row == k else 0 for k in range(len(names))] for row, size in enumerate(self.noise)]
        bounds = {"x": (0, None)} if self.positive else None
        return ergodrift.SDE(names, self.drift, noise, start=[0.5] * len(names), bounds=bounds)

    def paths(self, count: int, seed: int, points: int) -> np.ndarray:
        duration, every = BURN_IN + points * self.step, round(self.step / FINE_STEP)
        run = self.truth.simulate(duration, FINE_STEP, count, seed=seed, every=every, threads=1)
        return run.values[:, -points:]

    def records(self, count: int) -> list[np.ndarray]:
        return [
            path + self.error * np.random.default_rng(k).standard_normal(path.shape)
            for k, path in enumerate(self.paths(count, 1, self.points))
        ]

    def states(self) -> np.ndarray:
        """Draws from the invariant law, independent of the records."""
        return self.paths(32, 2, round(300 / self.step))[:, :: round(1 / self.step)].reshape(
            -1, len(self.drift)
        )


WELL, COARSE = ["x - x**3"], {"step": 0.25, "points": 20_000}

# The learner was developed on the first two groups. The others were written down first and run last.
GROUPS = {
    "reference": {
        "a": Case(WELL, [0.7]),
        "b": Case(WELL, [0.7], **COARSE),
        "c": Case(WELL, [0.7], error=0.1),
        "d": Case(["-x"], ["sqrt(0.5 + 0.25*x**2)"]),
        "e": Case(["-x + 1.5*sin(2*x)"], [0.8]),
        "f": Case(["x - x**3 - y", "x - y"], [0.6, 0.6]),
    },
    "coarse and noisy": {
        "b + noise": Case(WELL, [0.7], error=0.1, **COARSE),
        "f, coarse + noise": Case(["x - x**3 - y", "x - y"], [0.6, 0.6], error=0.1, **COARSE),
    },
    "aside, clean": {
        "saturating": Case(["-2*x/sqrt(0.05 + x**2)"], [1.5]),
        "rippled": Case(["-0.8*x + 1.2*cos(4.5*x)"], [1.0]),
        "asymmetric": Case(["2*(exp(-2*x) - exp(-x)) - 0.15*x"], [0.8]),
        "square-root noise": Case(["0.4 + 3*x**4/(1 + x**4) - 1.3*x"], ["0.7*sqrt(x)"], positive=True),
        "three variables": Case(["-x + 2*tanh(3*y)", "-y - 1.5*tanh(2*z)", "-z + sin(2*x)"], [0.8] * 3),
        "four variables": Case(
            ["-x + 2*tanh(2*x) - y", "x - y + 0.5*z", "-z + 1.5*sin(3*z) + w", "-w - 0.5*x"], [0.9] * 4
        ),
    },
    "aside, imperfect": {
        "tilted well, coarse": Case(["0.3 + 2*x - x**3"], [1.1], step=0.12, points=30_000),
        "tanh well, coarse": Case(["-x + 2*tanh(2*x)"], [1.2], step=0.2, points=20_000, degree=7),
        "rippled, coarse": Case(["-x + sin(3*x)"], [0.9], step=0.12, points=30_000, degree=7),
        "quintic, noisy": Case(["x - x**5"], [0.8], error=0.08, degree=5),
        "saturating, noisy": Case(["-2*tanh(2*x)"], [1.2], error=0.15, degree=7),
        "oscillator, noisy": Case(["y", "-x + (1 - x**2)*y"], [0.5, 0.5], error=0.1),
    },
}
