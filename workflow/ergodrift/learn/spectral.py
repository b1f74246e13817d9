"""Kernel spectral regression with the Nyström extension (45-49), without an N × N matrix."""

from dataclasses import replace
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field, field_validator

from ergodrift.errors import suggest
from ergodrift.learn.learner import MAX_FEATURES, Learner, Ratio, Regression
from ergodrift.learn.least_squares import NormalEquations
from ergodrift.learn.samples import Samples
from ergodrift.learn.sampling import Precision
from ergodrift.models.features import KERNELS, KernelSections
from ergodrift.models.fields import Expansion, Standardised
from ergodrift.models.parts import Array

_CANDIDATES = 4096


class Eigenbasis(NamedTuple):
    """The eigenfunctions of K(xᵢ, xⱼ)/N are `features(x) @ basis @ vectors`, with mean squares `values`."""

    features: Standardised
    basis: Array
    equations: NormalEquations
    values: Array
    vectors: Array


class Spectral(Learner):
    """Projects the labels on the leading eigenfunctions of a kernel."""

    method: Literal["spectral"] = "spectral"
    modes: Annotated[int, Field(ge=1, le=MAX_FEATURES // 4)] | None = None
    """How many eigenfunctions to keep. By default this grows with the dimension and the record's length."""
    kernel: str = "linear + gaussian"
    """A sum of linear, polynomial, gaussian, matern32 and matern52 (or matern)."""
    bandwidth: Ratio | None = None
    """The length scale, in standard deviations of the data. By default the root of the dimension."""
    degree: Annotated[int, Field(ge=1, le=12)] = 3
    """The degree of the polynomial kernel."""
    landmarks: Annotated[int, Field(ge=1, le=MAX_FEATURES)] | None = None
    """The most landmarks to use. By default 40 plus three for each mode."""

    @field_validator("kernel")
    @classmethod
    def _known_kernels(cls, kernel: str) -> str:
        names = [name.strip().lower().replace("é", "e") for name in kernel.split("+")]
        names = ["matern52" if name == "matern" else name for name in names]
        for name in set(names) - set(KERNELS):
            raise ValueError(f"unknown kernel {name!r}. {suggest(name, KERNELS)}")
        return " + ".join(names)

    def size(self, dimension: int) -> int:
        return self.modes or dimension + 1

    def modes_for(self, samples: Samples) -> int:
        """The bias floors the error unless the modes grow with log Nδ."""
        dimension = len(samples.variables)
        grown = dimension + 1 + round(2.5 * min(dimension, 6) ** 1.5 * np.log10(max(samples.span, 10)))
        return self.modes or min(grown, len(samples) // 4 + 1)

    def regress(self, samples: Samples, rng: np.random.Generator) -> Regression:
        features, basis, equations, values, vectors = self.eigenbasis(samples, rng)
        kept = slice(min(self.modes_for(samples), np.count_nonzero(values > 1e-13 * values[0])))
        weights = vectors[:, kept] @ (vectors[:, kept].T @ equations.cross / values[kept, None])
        drift = replace(features, inner=Expansion(features.inner, basis @ weights))
        return Regression.of(
            drift,
            equations,
            weights,
            samples.step,
            lambda: Precision(features, [basis @ vectors[:, kept] / np.sqrt(values[kept])]),
        )

    def eigenbasis(self, samples: Samples, rng: np.random.Generator) -> Eigenbasis:
        """With K ≈ ΦΦᵀ from landmarks, the small matrix ΦᵀΦ/N has the same eigenvalues as K/N."""
        modes, bandwidth = self.modes_for(samples), self.bandwidth or len(samples.variables) ** 0.5
        limit = self.landmarks or 40 + 3 * modes
        candidates = samples.standardised(max(_CANDIDATES, 2 * limit))
        # The extremes carry the higher modes, and an even thinning would miss them.
        extremes = samples.states[[pick(x) for x in samples.states.T for pick in (np.argmin, np.argmax)]]
        candidates = np.concatenate([candidates, (extremes - samples.centre) / samples.scale])
        kernel = KernelSections(candidates, tuple(self.kernel.split(" + ")), bandwidth, self.degree)
        chosen, factor = _pivoted_cholesky(kernel, limit, rng)
        features = Standardised(replace(kernel, landmarks=candidates[chosen]), samples.centre, samples.scale)
        basis = np.linalg.inv(factor)
        equations = NormalEquations.stream(features, samples.states, samples.labels, basis)
        values, vectors = np.linalg.eigh(equations.gram)
        return Eigenbasis(features, basis, equations, values[::-1], vectors[:, ::-1])


def _pivoted_cholesky(
    kernel: KernelSections, limit: int, rng: np.random.Generator
) -> tuple[list[int], Array]:
    """Landmarks, and the upper Cholesky factor of their kernel matrix.

    Each is drawn in proportion to what is still unexplained (Chen, Epperly, Tropp and Webber, 2022).
    """
    points = kernel.landmarks
    norms = (points**2).sum(axis=1)
    diagonal = kernel.kernel(norms, np.zeros_like(norms))
    residual, rows = diagonal.copy(), np.empty((min(limit, len(points)), len(points)))
    chosen: list[int] = []
    # Pivots near rounding error would make the factor meaningless.
    while len(chosen) < len(rows) and (weights := np.where(residual > 1e-10 * diagonal, residual, 0)).any():
        pivot, done = int(np.searchsorted(np.cumsum(weights), rng.random() * weights.sum())), len(chosen)
        inner = points @ points[pivot]
        column = kernel.kernel(inner, norms + norms[pivot] - 2 * inner) - rows[:done, pivot] @ rows[:done]
        rows[done] = column / np.sqrt(column[pivot])
        residual -= rows[done] ** 2
        chosen.append(pivot)
    return chosen, np.triu(rows[: len(chosen), chosen])
