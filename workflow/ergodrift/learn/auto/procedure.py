"""From samples to a model: check, prepare, explain, assemble and tell."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ergodrift.errors import InputError
from ergodrift.learn.angles import periods_of
from ergodrift.learn.auto.descriptions.refinement import Posterior
from ergodrift.learn.auto.explanations import explanations
from ergodrift.learn.auto.fitting.estimate import Settings
from ergodrift.learn.auto.options import Options
from ergodrift.learn.auto.prepare import deterministic_parts
from ergodrift.learn.auto.record.clipping import find_saturation, with_rough_tails
from ergodrift.learn.auto.record.spikes import find_spikes
from ergodrift.learn.auto.record.steps import Steps
from ergodrift.learn.auto.record.walls import find_walls
from ergodrift.learn.auto.result.closest import closest, rivals_of
from ergodrift.learn.auto.result.summary import preparations, summarised
from ergodrift.learn.measurement import stated_errors
from ergodrift.learn.samples import Samples
from ergodrift.learn.stationarity import doubt
from ergodrift.models.circles import wrapped
from ergodrift.models.dynamics import Dynamics, checked_bounds, limits_of
from ergodrift.models.fit import Fit, Summary
from ergodrift.models.observation import Observation
from ergodrift.models.parts import Array

# Data that are never negative press against zero if they come within this many standard deviations of it.
_PRESSING = 1.0
# Measurement noise may carry this share of the samples across a bound.
_STRAY = 0.2


def learn(samples: Samples, options: Options, rng: np.random.Generator) -> Dynamics:
    names, series = samples.variables, samples.series
    periods = periods_of(samples, options.periodic, options.bounds or ())
    _require_distinct(samples)
    observation, reason = Observation(np.zeros(len(names))), None
    if series is not None:
        series = replace(series, periods=periods)
        spikes = find_spikes(series) if options.glitches == "auto" else ()
        clean = series.without(replace(observation, spikes=spikes)).whole
        skipped = [*periods, *(options.bounds or ())]
        saturation = find_saturation(clean, skipped) if options.glitches == "auto" else ()
        observation = replace(deterministic_parts(clean, options), spikes=spikes, saturation=saturation)
        _require_correctable(observation, names)
        series = clean.without(replace(observation, spikes=()))
        reason, series = doubt(series), with_rough_tails(series, saturation)
    steps = Steps.of(series or samples.as_record(), periods, chain=series is None)
    find_bounds = options.bounds is None and not observation.has_deterministic_part
    positive = _pressing(samples, steps) if find_bounds else []
    bounds = checked_bounds(options.bounds or dict.fromkeys(positive, (0.0, None)), names)
    limits = _limits(bounds, samples, periods)
    walls = find_walls(steps, limits, find_bounds)
    limits = np.maximum(limits[0], walls[0]), np.minimum(limits[1], walls[1])
    stated, seed = options.measurement_noise, int(rng.integers(2**63))
    error = None if stated == "auto" else stated_errors(stated, samples, periods) ** 2
    settings = Settings(
        options, limits, walls, error, seed, reason is None, find_bounds, observation.saturation
    )

    candidate, (model, family, printout, scale) = closest(
        explanations(steps, settings), names, steps, settings
    )
    candidate, rivals = rivals_of(candidate, names, steps, seed)
    estimated = error is None and not isinstance(candidate.model, Posterior)
    model = replace(model, periods=periods)
    model = replace(model, start=wrapped(model.start[None], model.angles)[0])

    observation = replace(
        candidate.observation, season=observation.season, trend=observation.trend, spikes=observation.spikes
    )
    if series is not None and observation.noise.any():
        reason = doubt(series, observation.noise)
    if isinstance(candidate.model, Posterior):
        positive += [names[k] for k in candidate.model.laws if np.isinf(limits[0][k])]
    unit = series.time_unit if series else "time unit"
    summary = summarised(Summary(family), candidate, model, samples.step, unit)
    corrections = *preparations(observation, names, list(periods), positive, unit), *summary.corrections
    warnings = [*filter(None, [reason]), *summary.warnings]
    if ((steps.sample() < limits[0]) | (steps.sample() > limits[1])).any() and not observation.noise.any():
        warnings.append("Some samples lie outside the stated bounds, which the model keeps.")
    fit = Fit(
        options.model_dump(mode="json"),
        len(samples),
        summary=replace(summary, corrections=corrections, warnings=tuple(warnings)),
        observation=observation,
        stationary=reason is None,
        markov_time=candidate.stride * samples.step if candidate.stride > 1 else None,
        selected=True,
        rivals=tuple(replace(own, periods=periods) for own in rivals),
        complexity=candidate.model.complexity + observation.complexity(estimated_noise=estimated),
    )
    return printout.added_to(replace(model, fit=fit), scale, periods)


def _require_distinct(samples: Samples) -> None:
    some = slice(None, None, len(samples) // 2**15 + 1)
    for name, x, moves in zip(samples.variables, samples.states.T, samples.labels.T, strict=True):
        if not np.ptp(x[some]) > 1e-13 * np.abs(x[some]).max() or not moves.any():
            raise InputError(f"{name} is constant, so it has no dynamics to learn. Leave it out.")
    values, vectors = np.linalg.eigh(np.atleast_2d(np.corrcoef(samples.states[some].T)))
    if values[0] < 1e-9:
        tied = [
            name for name, weight in zip(samples.variables, vectors[:, 0], strict=True) if abs(weight) > 1e-3
        ]
        raise InputError(
            f"{' and '.join(tied)} are copies or sums of one another, so their dynamics cannot be told "
            "apart. Leave one out."
        )


def _require_correctable(observation: Observation, names: Sequence[str]) -> None:
    if observation.saturation and observation.has_deterministic_part:
        k, level, _ = observation.saturation[0]
        raise InputError(
            f"{names[k]} is cut off at {level:.4g}, and that cannot be corrected beside a cycle or a trend. "
            "The setting glitches=none fits the values as they are."
        )


def _pressing(samples: Samples, steps: Steps) -> list[str]:
    return [
        name
        for name, x, period in zip(samples.variables, steps.values.T, steps.periods, strict=True)
        if not period and 0 <= x.min() < _PRESSING * x.std()
    ]


def _limits(
    bounds: Mapping[str, tuple[float | None, float | None]], samples: Samples, periods: Mapping[str, object]
) -> tuple[Array, Array]:
    lower, upper = limits_of(bounds, samples.variables)
    for name in bounds:
        k = samples.variables.index(name)
        if name in periods:
            raise InputError(f"bounds: {name} is periodic, and so has no bounds. Leave it out.")
        if (share := np.mean((samples.states[:, k] < lower[k]) | (samples.states[:, k] > upper[k]))) > _STRAY:
            raise InputError(f"bounds: {share:.0%} of the samples of {name} lie outside them. Widen them.")
    return lower, upper
