"""Sets up the likelihood of a written equation, and turns its maximum into a model."""

from collections.abc import Callable
from dataclasses import replace
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np

from ergodrift.errors import InputError
from ergodrift.inference.estimation import Result, estimate
from ergodrift.inference.likelihood import Likelihood
from ergodrift.learn.angles import periods_of, unwrapped
from ergodrift.learn.measurement import error_room, stated_errors
from ergodrift.learn.samples import Samples
from ergodrift.models.circles import wrapped
from ergodrift.models.dynamics import Dynamics, from_expressions
from ergodrift.models.equation import Parametric
from ergodrift.models.fields import Formulas
from ergodrift.models.noise import ConstantNoise, StateNoise
from ergodrift.models.observation import Observation
from ergodrift.models.parts import Array
from ergodrift.models.uncertainty import UncertainFormulas, UncertainNoise
from ergodrift.series.record import Sampled
from ergodrift.statistics.linear import is_linear

if TYPE_CHECKING:
    from ergodrift.learn.equation.learner import OwnEquation

Member = Callable[[Array], Dynamics]
# The model's own step times its pace, and the most of them in a step of the data.
_RESOLUTION, _MOST_STEPS = 0.02, 1000


def fit_equation(samples: Samples, settings: "OwnEquation", seed: int) -> Dynamics:
    measured, free, columns = settings.measured(samples.variables), settings.free, samples.variables
    written = _measured_first(settings.model.equation, measured)
    angles = {
        own: period
        for own, name in zip(measured, columns, strict=True)
        if (period := periods_of(samples, settings.periodic).get(name))
    }
    written["periods"] = {
        name: own for name, own in angles.items() if name not in written["bounds"]
    } | written.get("periods", {})
    samples = replace(samples, variables=tuple(measured))
    periods = {name: own for name, own in written["periods"].items() if name in measured}
    typical = unwrapped(samples[:: len(samples) // 2**14 + 1], periods)[0].typical_state
    given = from_expressions(**written)
    start = np.clip(np.append(typical, given.start[len(measured) :]), *given.limits)
    with np.errstate(all="ignore"):
        if not np.isfinite([*given.drift(start[None])[0], *given.diffusion(start[None]).ravel()]).all():
            raise InputError(f"model: its formulas are not defined on the data, as at {typical.tolist()}.")
    written["start"] = start.tolist()

    def member(values: Array) -> Dynamics:
        return from_expressions(
            **written | {"parameters": written["parameters"] | dict(zip(free, values, strict=True))}
        )

    stated = settings.measurement_noise
    if isinstance(stated, dict):
        stated = {
            dict(zip(columns, measured, strict=True)).get(name, name): size for name, size in stated.items()
        }
    errors = stated_errors(stated, samples, periods)
    unknown, values = np.isnan(errors), np.array([written["parameters"][name] for name in free], dtype=float)
    record, observation = _record(samples), Observation(np.nan_to_num(errors), settings.exposure)
    if samples.series is None and (errors.any() or settings.exposure or len(measured) < len(start)):
        raise InputError(
            "model: a study's samples are exact and whole. Leave out "
            " hidden variables, measurement_noise and exposure."
        )
    _require_within_bounds(member(values), record, errors)
    likelihood = Likelihood(
        _family(member, values, free), member, record, observation, unknown, chain=samples.series is None
    )
    guesses = (error_room(samples, periods)[unknown] / 2) ** 2
    names = [*free, *(f"measurement_noise[{name}]" for name in np.array(measured)[unknown])]
    result = estimate(likelihood, np.append(values, guesses), names, seed)

    model = _with_uncertainty(member, result, free)
    pace = likelihood.rates(result.theta).pace(record.duration)
    steps = 1 if likelihood.chain else min(max(ceil(samples.step * pace / _RESOLUTION), 1), _MOST_STEPS)
    notes = {"learner": settings.model_dump(mode="json"), "samples": len(samples), "observed": len(measured)}
    notes |= _summary(
        model, result, likelihood.observation(result.theta), dict(zip(columns, measured, strict=True))
    )
    start = wrapped(model.start[None], model.angles)[0]
    return replace(model, start=start, step=samples.step / steps, notes=notes, estimates=result.estimates)


def _measured_first(equation: dict[str, Any], measured: list[str]) -> dict[str, Any]:
    variables = equation["variables"]
    order = [variables.index(name) for name in dict.fromkeys([*measured, *variables])]
    listed = equation.keys() & {"variables", "drift", "noise", "start"}
    return equation | {key: [equation[key][k] for k in order] for key in listed}


def _record(samples: Samples) -> Sampled:
    if (series := samples.series) and series.record:
        return series.record.samples(series.step, series.regular)
    pairs = np.stack([samples.states, samples.states + samples.step * samples.labels], axis=1)
    waits = np.tile([np.inf, samples.step], len(samples))
    return Sampled(np.concatenate(pairs), waits, np.full(len(waits), samples.step))


def _require_within_bounds(model: Dynamics, record: Sampled, errors: Array) -> None:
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
        return UncertainFormulas(
            formulas.texts,
            formulas.variables,
            formulas.parameters,
            formulas.clip_roots,
            free=tuple(free),
            modes=factors,
        )

    if isinstance(noise := model.noise, StateNoise):
        noise = replace(noise, entries=uncertain(noise.entries))  # type: ignore[arg-type]
    elif isinstance(noise, ConstantNoise):
        ahead, behind = (
            np.array([member(values + side * factor).diffusion(model.start[None])[0] for factor in factors])
            for side in (1e-3, -1e-3)
        )
        noise = UncertainNoise(noise.matrix, (ahead - behind) / 2e-3)
    return replace(model, drift=uncertain(model.drift), noise=noise)


def _summary(
    model: Dynamics, result: Result, observation: Observation, names: dict[str, str]
) -> dict[str, Any]:
    assert model.equation
    estimates, corrections, warnings = result.estimates, [], []
    if renamed := [
        f"{variable} is the column {column}" for column, variable in names.items() if column != variable
    ]:
        corrections.append(f"{', and '.join(renamed)}.")
    if fixed := [
        f"{name} = {value:g}"
        for name, value in model.equation.parameters.items()
        if name not in estimates.names
    ]:
        corrections.append(f"Held fixed: {', '.join(fixed)}.")
    if observation.exposure:
        corrections.append(f"Each sample is a mean over {observation.exposure:.0%} of its step.")
    if result.correction is not None:
        corrections.append(
            f"Simulation corrected the filter's bias, by up to {result.correction:.1f} standard errors."
        )
    if open_ones := [
        name for name, value in zip(estimates.names, estimates.estimate, strict=True) if np.isnan(value)
    ]:
        cause = (
            f"cannot tell {' and '.join(open_ones)} apart"
            if len(open_ones) > 1
            else f"say nothing of {open_ones[0]}"
        )
        warnings.append(
            f"The data {cause}, so no estimate is given. The model holds one of the choices that fit equally "
            "well, and its intervals leave the others out. Fix or remove a parameter."
        )
    return {
        "family": "equation",
        "description": "The given equation, fitted by its likelihood.",
        "equations": {"text": model.equation.lines(model.variables), "latex": None},
        "measurement_noise": observation.noise.tolist() if observation.noise.any() else None,
        "exposure": observation.exposure,
        "corrections": corrections,
        "warnings": warnings,
    }
