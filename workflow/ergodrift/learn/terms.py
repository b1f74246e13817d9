"""A drift made of the user's own terms."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
import pydantic

from ergodrift.errors import InputError, suggest
from ergodrift.learn.formulas import ONE, Formula
from ergodrift.learn.learner import Learner, Regression
from ergodrift.learn.least_squares import NormalEquations
from ergodrift.learn.samples import Samples
from ergodrift.learn.sampling import Precision
from ergodrift.models.changes import core
from ergodrift.models.circles import Ranges
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.expressions import renamed
from ergodrift.models.fields import Expansion, Formulas
from ergodrift.models.notation import Notation, symbols
from ergodrift.models.parts import Array
from ergodrift.models.uncertainty import Uncertain

TermList = Annotated[list[str | float], pydantic.Field(min_length=1, max_length=512)]


class Terms(Learner):
    """Least squares on written terms. There is no constant unless 1 is listed."""

    method: Literal["terms"] = "terms"
    terms: TermList | dict[str, TermList]
    """Expressions in the variables: one list for all equations, or a list for each variable's equation."""

    def check(self, variables: Sequence[str], samples: int) -> None:
        self._features(variables)
        super().check(variables, samples)

    def size(self, dimension: int) -> int:
        return max(map(len, self.terms.values())) if isinstance(self.terms, dict) else len(self.terms)

    def regress(self, samples: Samples, rng: np.random.Generator) -> Regression:
        features, chosen = self._features(samples.variables)
        # Terms such as 1, x and x² are nearly parallel on data far from zero. In the orthonormal basis of a
        # pilot sample, where features = φ · triangle, the normal equations stay accurate.
        triangle = _triangle(features, samples.states[:: len(samples) // 2**15 + 1])
        with np.errstate(all="ignore"):
            equations = NormalEquations.stream(
                features, samples.states, samples.labels, np.linalg.inv(triangle)
            )
        _require_finite(equations.gram)
        weights, roots = np.zeros((len(features.texts), len(chosen))), []
        for k, own in enumerate(chosen):
            basis, factor = np.linalg.qr(triangle[:, own])
            part = replace(equations, gram=basis.T @ equations.gram @ basis, cross=basis.T @ equations.cross)
            weights[own, k] = np.linalg.solve(factor, part.solve()[:, k])
            roots.append(np.eye(len(weights))[:, own] @ np.linalg.solve(factor, part.inverse_root()))

        def precision() -> Precision:
            columns = triangle @ np.hstack(roots)
            return Precision(features, roots, columns.T @ equations.gram @ columns)

        drift = Expansion(features, weights)
        return Regression.of(drift, equations, triangle @ weights, samples.step, precision)

    def regress_on_circles(self, samples: Samples, circles: Ranges, rng: np.random.Generator) -> Regression:
        features, some = self._features(samples.variables)[0], samples.states[:: len(samples) // 256 + 1]
        for k, low, high in circles:
            with np.errstate(all="ignore"):
                here, there = features(some), features(some + (high - low) * np.eye(some.shape[1])[k])
            # A file may round its period.
            same = np.abs(there - here).max(axis=0) <= 1e-3 * np.abs(here).max(axis=0)
            for term in np.flatnonzero(~same):
                name = samples.variables[k]
                phase = (
                    name if np.isclose(high - low, 2 * np.pi, rtol=1e-3) else f"2*pi*{name}/{high - low:g}"
                )
                raise InputError(
                    f"terms: {name} is an angle that goes all round, but {features.texts[term]!r} changes "
                    f"with each turn. Use terms such as sin({phase}) and cos({phase})."
                )
        return self.regress(samples, rng)

    def formulas(self, drift: Uncertain, samples: Samples) -> list[Formula]:
        assert isinstance(drift.value, Expansion)
        (features, chosen), weights = self._features(samples.variables), drift.value.weights
        names, table = [name.text for name in symbols(samples.variables)], features(samples.states)
        terms = [_as_factor(renamed(text, samples.variables, names)) for text in features.texts]
        return [
            Formula.of([terms[j] for j in own], weights[own, k], drift.factors[:, own, k], table[:, own])
            for k, own in enumerate(chosen)
        ]

    def fit(self, samples: Samples, rng: np.random.Generator) -> Dynamics:
        model = super().fit(samples, rng)
        fitted = core(model)
        fitted = fitted.value if isinstance(fitted, Uncertain) else fitted
        assert isinstance(fitted, Expansion)
        features, chosen = self._features(samples.variables)
        coefficients = {
            name: {features.texts[term]: float(fitted.weights[term, k]) for term in chosen[k]}
            for k, name in enumerate(samples.variables)
        }
        assert model.fit
        return model.with_fit(summary=replace(model.fit.summary, coefficients=coefficients))

    def _features(self, variables: Sequence[str]) -> tuple[Formulas, list[list[int]]]:
        """All the terms, and the positions of each equation's own."""
        given = self.terms if isinstance(self.terms, dict) else dict.fromkeys(variables, self.terms)
        for name in given.keys() - set(variables):
            raise InputError(f"terms: unknown variable {name!r}. {suggest(name, variables)}")
        for name in set(variables) - given.keys():
            raise InputError(f"terms: there is no list for {name!r}. Give one for each variable.")
        lists = [
            [term if isinstance(term, str) else f"{term:g}" for term in given[name]] for name in variables
        ]
        texts = tuple(dict.fromkeys(term for own in lists for term in own))
        with InputError.at("terms"):
            features = Formulas(texts, tuple(variables))
        return features, [[texts.index(term) for term in dict.fromkeys(own)] for own in lists]


def _as_factor(text: str) -> Notation:
    text = " ".join(text.split())
    return ONE if text == "1" else Notation.verbatim(f"({text})" if re.search("[-+<>]", text) else text)


def _triangle(features: Formulas, states: Array) -> Array:
    with np.errstate(all="ignore"):
        values = _require_finite(features.evaluate(states)) / np.sqrt(len(states))
    triangle = np.asarray(np.linalg.qr(values, mode="r"))
    for k, size in enumerate(np.linalg.norm(values, axis=0)):
        if k >= len(triangle) or abs(triangle[k, k]) <= 1e-13 * size:
            raise InputError(
                f"terms: on these data {features.texts[k]!r} is zero or repeats other terms. Remove it."
            )
    return triangle


def _require_finite(values: Array) -> Array:
    if not np.isfinite(values).all():
        raise InputError(
            "terms: a term is not finite on all of the data. Check its logarithms, roots and divisions."
        )
    return values
