"""Sets up the likelihood of a written equation, and turns its maximum into a model."""

from collections.abc import Callable
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from ergodrift.errors import InputError
from ergodrift.inference.estimation import Result, estimate
from ergodrift.inference.likelihood import Likelihood
from ergodrift.inference.measurements import Measurements
from ergodrift.learn.angles import Periods, periods_of, unwrapped
from ergodrift.learn.equation.summary import summary
from ergodrift.learn.measurement import by_variable, error_room, stated_errors
from ergodrift.learn.samples import Samples
from ergodrift.learn.stationarity import with_stationarity
from ergodrift.learn.step import simulation_step
from ergodrift.models.circles import wrapped
from ergodrift.models.dynamics import Dynamics, from_expressions
from ergodrift.models.equation import Parametric
from ergodrift.models.fields import Formulas
from ergodrift.models.fit import Fit
from ergodrift.models.noise import ConstantNoise, StateNoise
from ergodrift.models.notation import written_lines
from ergodrift.models.observation import Observation
from ergodrift.models.parts import Array
from ergodrift.models.uncertainty import UncertainFormulas, UncertainNoise
from ergodrift.statistics.linear import is_linear

if TYPE_CHECKING:
    from ergodrift.learn.equation.learner import OwnEquation

Member = Callable[[Array], Dynamics]


def fit_equation(samples: Samples, settings: "OwnEquation", seed: int) -> Dynamics:
    names = dict(zip(samples.variables, settings.measured(samples.variables), strict=True))
    angles = {names[column]: own for column, own in periods_of(samples, settings.periodic).items()}
    samples, free = samples.renamed(tuple(names.values())), settings.free
    written = _suited(settings.model.equation, samples, angles)
    periods, record = _among(written["periods"], samples), Measurements.of(samples.as_record())

    def member(values: Array) -> Dynamics:
        parameters = written["parameters"] | dict(zip(free, values, strict=True))
        return from_expressions(**written | {"parameters": parameters})

    if isinstance(stated := settings.measurement_noise, dict):
        stated = {names.get(name, name): size for name, size in stated.items()}
    errors, chain = stated_errors(stated, samples, periods), samples.step if samples.series is None else None
    if chain and (errors.any() or settings.exposure or len(names) < len(written["variables"])):
        raise InputError(
            "model: a study's samples are exact and whole. Leave out hidden variables, measurement_noise "
            "and exposure."
        )
    unknown, values = np.isnan(errors), np.array([written["parameters"][name] for name in free], dtype=float)
    _require_within_bounds(member(values), record, errors)
    observation = Observation(np.nan_to_num(errors), settings.exposure)
    likelihood = Likelihood(_family(member, values, free), member, record, observation, unknown, chain)
    start = np.append(values, (error_room(samples, periods)[unknown] / 2) ** 2)
    labels = [*free, *(f"measurement_noise[{name}]" for name in compress(samples.variables, unknown))]
    result = estimate(likelihood, start, labels, seed)

    model = _with_uncertainty(member, result, free)
    step = chain or simulation_step(model, likelihood.states, samples.step)
    observation = likelihood.observation(result.theta)
    fit = Fit(
        settings.model_dump(mode="json"),
        len(samples) or record.count,
        summary=summary(model, result, observation, names),
        observation=observation,
        complexity=result.score.parameters,
        estimates=result.estimates,
        score=result.score,
    )
    model = replace(model, step=step, fit=fit)
    model = model.with_fit(summary=replace(fit.summary, equations=tuple(written_lines(model))))
    return with_stationarity(model, samples)


def _suited(equation: dict[str, Any], samples: Samples, angles: Periods) -> dict[str, Any]:
    """The equation with its measured variables first, the data's angles, and a start among the data."""
    variables = equation["variables"]
    order = [variables.index(name) for name in dict.fromkeys([*samples.variables, *variables])]
    listed = equation.keys() & {"variables", "drift", "noise", "start"}
    written: dict[str, Any] = equation | {key: [equation[key][k] for k in order] for key in listed}
    unbounded = {name: own for name, own in angles.items() if name not in written["bounds"]}
    written["periods"] = unbounded | written.get("periods", {})
    given = from_expressions(**written)
    periods = _among(given.periods, samples)
    if samples.series is not None and samples.series.is_sparse:
        typical = np.concatenate([own.typical_state for own in by_variable(samples, periods)])
    else:
        typical = unwrapped(samples[:: len(samples) // 2**14 + 1], periods)[0].typical_state
    start = np.clip(np.append(typical, given.start[len(typical) :]), *given.limits)[None]
    with np.errstate(all="ignore"):
        if not (np.isfinite(given.drift(start)).all() and np.isfinite(given.diffusion(start)).all()):
            raise InputError(f"model: its formulas are not defined on the data, as at {typical.tolist()}.")
    return written | {"start": wrapped(start, given.angles)[0].tolist()}


def _among(periods: Periods, samples: Samples) -> Periods:
    return {name: own for name, own in periods.items() if name in samples.variables}


def _require_within_bounds(model: Dynamics, record: Measurements, errors: Array) -> None:
    lower, upper = (limit[: len(errors)] for limit in model.limits)
    outside = (np.nanmin(record.values, axis=0) < lower) | (np.nanmax(record.values, axis=0) > upper)
    for k in np.flatnonzero(outside & (errors == 0)):
        raise InputError(
            f"model: some samples of {model.variables[k]} lie outside its bounds. Widen them, or "
            "allow measurement_noise."
        )


def _family(member: Member, values: Array, free: list[str]) -> Parametric:
    model = member(values)
    # A parameter that starts at 0 or 1 may hide a term, so the form is judged at values that are not round.
    try:
        linear = is_linear(replace(member(values * (1 + 1e-7) + 1e-30), periods={}))
    except InputError:
        linear = False
    assert model.equation
    drift, noise = model.equation.fields(model.variables, free)
    return Parametric(tuple(free), drift, noise, model.limits, model.angles, linear)


def _with_uncertainty(member: Member, result: Result, free: list[str]) -> Dynamics:
    values, factors = result.theta[: len(free)], result.factors[:, : len(free)]
    model = member(values)
    assert isinstance(model.drift, Formulas)
    if not free:
        return model

    def uncertain(formulas: Formulas) -> UncertainFormulas:
        own = formulas.texts, formulas.variables, formulas.parameters, formulas.clip_roots
        return UncertainFormulas(*own, free=tuple(free), factors=factors)

    if isinstance(noise := model.noise, StateNoise):
        noise = replace(noise, entries=uncertain(noise.entries))  # type: ignore[arg-type]
    elif isinstance(noise, ConstantNoise):
        ahead, behind = (
            np.array([member(values + side * factor).diffusion(model.start[None])[0] for factor in factors])
            for side in (1e-3, -1e-3)
        )
        noise = UncertainNoise(noise.matrix, (ahead - behind) / 2e-3)
    return replace(model, drift=uncertain(model.drift), noise=noise)
