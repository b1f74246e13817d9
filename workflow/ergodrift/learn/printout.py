"""A learned model's printed equations and its table of parameters, from the formulas of its functions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np

from ergodrift.learn.formulas import Formula
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.estimates import Estimates
from ergodrift.models.expressions import as_ascii
from ergodrift.models.notation import SMOOTH, Notation, domain, joined, symbols
from ergodrift.models.parts import Array
from ergodrift.models.uncertainty import UncertainNoise

MOST_VARIABLES = 20
# The start is printed if the origin is more than this many standard deviations away.
_FAR = 3.0


@dataclass(frozen=True)
class Printout:
    """None stands for a function without a short formula. `others` are further (estimate, error) by name."""

    drifts: Sequence[Formula] | None
    variances: Sequence[Formula | None]  # The diagonal of σσᵀ.
    correlations: Mapping[tuple[int, int], Formula | None]
    others: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    @classmethod
    def with_constant_noise(cls, drifts: Sequence[Formula] | None, noise: UncertainNoise) -> "Printout":
        diffusion, factors = noise.matrix @ noise.matrix.T, noise.factors
        sizes, changes = np.diag(diffusion), np.linalg.diagonal(factors)
        correlations = {}
        for i, j in combinations(range(len(sizes)), 2):
            if abs(diffusion[i, j]) > 1e-9 * (unit := np.sqrt(sizes[i] * sizes[j])):
                value, spreads = diffusion[i, j] / unit, changes[:, i] / sizes[i] + changes[:, j] / sizes[j]
                correlations[i, j] = Formula.constant(value, factors[:, i, j] / unit - value * spreads / 2)
        return cls(
            drifts, [Formula.constant(*own) for own in zip(sizes, changes.T, strict=True)], correlations
        )

    def added_to(self, model: Dynamics, scale: Array, periods: Mapping[str, tuple[float, float]]) -> Dynamics:
        """`scale` is the spread of each variable. The formulas hold for angles in the ranges `periods`."""
        assert model.fit
        names, lines = symbols(model.variables), []
        if self.drifts is not None:
            away = (np.abs(model.start) / scale).max()
            digits = int(np.log10(away)) + 3 if away > _FAR else 0
            lines = [*self._lines(names, self.drifts), *domain(names, model, periods, digits)]
        text, latex = (tuple(line[k] for line in lines) for k in range(2))
        rows = {name: (value, error) for name, value, error in self._rows(model.variables) if error}
        rows |= self.others
        estimates = Estimates.of(tuple(rows), *np.reshape(list(rows.values()), (-1, 2)).T)
        return model.with_fit(
            summary=replace(model.fit.summary, equations=text, latex=latex), estimates=estimates
        )

    def _lines(self, names: Sequence[Notation], drifts: Sequence[Formula]) -> Iterator[Notation]:
        kicks = [name.within("dW_@", r"\mathrm{d}W_{@}") for name in names]
        for name, drift, variance, kick in zip(names, drifts, self.variances, kicks, strict=True):
            terms = [drift.notation.within("(@) dt", r"(@)\,\mathrm{d}t")]
            if variance and variance.is_constant:
                terms.append(joined([_root(variance).notation, kick], " ", r"\,"))
            elif not variance or variance.terms:
                size = (variance.notation if variance else SMOOTH).within("sqrt(@)", r"\sqrt{@}")
                terms.append(joined([size, kick], " ", r"\,"))
            yield joined([name.within("d@", r"\mathrm{d}@"), joined(terms, " + ")], " = ")
        for (i, j), correlation in self.correlations.items():
            if not correlation or correlation.terms:
                pair = joined([kicks[i], kicks[j]], ", ").within("corr(@)", r"\mathrm{corr}(@)")
                yield joined([pair, correlation.notation if correlation else SMOOTH], " = ")

    def _rows(self, variables: Sequence[str]) -> Iterator[tuple[str, float, float]]:
        functions = {f"drift[{x}]": own for x, own in zip(variables, self.drifts or (), strict=False)}
        for x, variance in zip(variables, self.variances, strict=True):
            if variance:
                functions |= (
                    {f"noise[{x}]": _root(variance)}
                    if variance.is_constant
                    else {f"diffusion[{x}]": variance}
                )
        for (i, j), correlation in self.correlations.items():
            if correlation:
                functions[f"correlation[{variables[i]}, {variables[j]}]"] = correlation
        for label, own in functions.items():
            lone = own.is_constant and not label.startswith("drift")
            for term, value, error in zip(own.terms, own.estimate, own.error, strict=True):
                yield label if lone else f"{label}: {as_ascii(term.text) or 1}", value, error


def _root(variance: Formula) -> Formula:
    root = np.sqrt(np.abs(variance.estimate))
    return Formula(variance.terms, root, variance.error / (2 * root), variance.resolution / root)
