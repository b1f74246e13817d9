"""The formulas of a chosen model, with the errors of their coefficients."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ergodrift.learn.auto.fitting.coefficients import Coefficients, pairs
from ergodrift.learn.auto.forms.selection import Power
from ergodrift.learn.auto.result.polynomials import Monomials
from ergodrift.learn.formulas import Formula, Function, projected
from ergodrift.learn.printout import Printout
from ergodrift.models.changes import core
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.notation import Notation, symbols
from ergodrift.models.parts import Array
from ergodrift.models.uncertainty import Uncertain, UncertainNoise
from ergodrift.statistics.linear import affine_form

_STATES = 1024


class Forms(NamedTuple):
    family: str
    symmetry: Array | None
    observed: int  # The other variables are hidden, and written about zero.
    periods: Array
    positions: int = 0  # So many leading variables have no coefficients: the next are their velocities.
    # By noise function: any power law, and those that have no short formula.
    laws: Mapping[int, Power] = {}
    smooth: Sequence[int] = ()


def printout(model: Dynamics, now: Coefficients, noise_factors: Array, forms: Forms) -> Printout:
    """In powers of the variables, unless far fewer powers of their distances from the centre will do."""
    space, positions, names = now.drift_space, forms.positions, symbols(model.variables)
    states, centre = now.sample[:: len(now.sample) // _STATES + 1], _centre(model, now, forms)
    moving = np.arange(model.dimension) < forms.observed
    if not (positions or moving.all()):  # Errors then leak into no coupling that the form fixes.
        states = np.vstack([states, states * np.where(moving, 1, -1)])
    options = [
        Monomials.about(names, centre * moving, space.scale, forms.periods, centred)
        for centred in (False, True)
    ]
    drifts, monomials = None, options[0]
    others: dict[str, tuple[float, float]] = {}
    if forms.family != "kernel":
        terms = [[own.in_space(space, weights) for weights in now.drift.T] for own in options]
        centred = 4 * sum(map(len, terms[1])) < 3 * sum(map(len, terms[0]))
        monomials, velocities = options[centred], [[name] for name in names[positions : 2 * positions]]
        drifts, others = _drifts(model, velocities + terms[centred], monomials, states)
    if isinstance(model.noise, UncertainNoise):
        return replace(Printout.with_constant_noise(drifts, model.noise), others=others)

    table, count = now.noise_space.table(states).T, len(now.error)
    noises: list[Formula | None] = []
    for k, weights in enumerate(np.hstack([now.variances, now.correlations]).T):
        function = Function([], table @ weights, table @ noise_factors[..., k].T)
        if law := forms.laws.get(k):
            bound, name = law.bound, f"exponent[{model.variables[k]}]"
            inside = states[:, k] > bound
            slope = (function.values * np.log(np.where(inside, states[:, k] - bound, 1)))[inside]
            own = [monomials.power(k, bound, law.exponent)], function.values[inside], function.changes[inside]
            (formula,), errors = projected([Function(*own, {name: slope})], names, states[inside])
            noises.append(formula)
            others |= {name: (law.exponent, error) for name, error in errors.items()}
        elif k in forms.smooth:
            noises.append(None)
        else:
            function = function._replace(terms=monomials.in_space(now.noise_space, weights))
            noises.append(projected([function], names, states)[0][0])
    indices = [(positions + j, positions + i) for i, j in zip(*pairs(count), strict=True)]
    variances = [Formula.constant(0, np.zeros(0))] * positions + noises[:count]
    return Printout(drifts, variances, dict(zip(indices, noises[count:], strict=True)), others)


def _drifts(
    model: Dynamics, terms: Sequence[list[Notation]], monomials: Monomials, states: Array
) -> tuple[list[Formula], dict[str, tuple[float, float]]]:
    """The origin is a parameter too, where it stands in for terms that are left out."""
    drift = core(model)
    assert isinstance(drift, Uncertain)
    values, features = drift(states), drift.features(states)
    shifted = {f"centre[{model.variables[k]}]": k for k in np.flatnonzero(monomials.origin)}
    nudges = np.diag(1e-6 * monomials.scale)
    slopes = {name: (drift(states - nudges[k]) - values) / nudges[k, k] for name, k in shifted.items()}
    functions = [
        Function(
            own, values[:, k], features @ drift.factors[..., k].T, {n: s[:, k] for n, s in slopes.items()}
        )
        for k, own in enumerate(terms)
    ]
    formulas, errors = projected(functions, monomials.names, states)
    return formulas, {name: (monomials.origin[shifted[name]], error) for name, error in errors.items()}


def _centre(model: Dynamics, now: Coefficients, forms: Forms) -> Array:
    """The data's mean or, if it lies among the data, the point where an affine drift has no constant term."""
    space, drift = now.drift_space, core(model)
    centre = space.centre if forms.symmetry is None else forms.symmetry
    if forms.family != "affine":
        return centre
    matrix = affine_form(drift, model.dimension)[0] * space.scale / space.scale[:, None]
    shift = np.linalg.lstsq(matrix, drift(centre[None])[0] / space.scale)[0]
    return centre - shift * space.scale if np.abs(shift).max() < 1 else centre
