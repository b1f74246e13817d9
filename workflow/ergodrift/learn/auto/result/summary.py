"""The sentences that tell a user what was chosen, corrected and left in doubt."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from ergodrift.learn.auto.descriptions.refinement import Posterior
from ergodrift.learn.auto.fitting.coarse import COARSE
from ergodrift.learn.auto.fitting.estimate import Estimate
from ergodrift.learn.auto.memory.diagnosis import Explanation
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.fit import Summary
from ergodrift.models.noise import ConstantNoise
from ergodrift.models.observation import Observation, Trend

_DRIFTS = {"affine": "An affine drift", "polynomial": "A sparse polynomial drift", "kernel": "A kernel drift"}


def summarised(summary: Summary, candidate: Explanation, model: Dynamics, step: float, unit: str) -> Summary:
    """`summary`, which has the family, with all the rest."""
    found, seen, corrections, warnings = candidate.model, candidate.observation, [], []
    error = seen.noise
    observed = model.variables[: len(error)]
    summary = replace(summary, description=_description(found, model, str(summary.family)))
    if error.any():
        sizes = ", ".join(f"{size:.3g} in {name}" for name, size in zip(observed, error, strict=True) if size)
        corrections.append(
            f"The samples carry measurement noise, with standard deviation {sizes}. The model is that of the "
            "signal beneath it."
        )
    if seen.noise_time:
        times = " and ".join(f"{time:.2g}" for time in seen.noise_time)
        corrections.append(f"That noise is correlated over a time of {times} ({unit}).")
    if seen.exposure:
        corrections.append(
            f"Each sample is a mean over {seen.exposure:.0%} of its step. The model is that of the signal "
            "before it was averaged."
        )
    if hidden := ", ".join(model.variables[len(observed) :]):
        summary = replace(
            summary,
            memory=found.candidate.description.memory if isinstance(found, Posterior) else "second-order",
        )
        cause = "is smooth, so the model is of second order, with the hidden velocity"
        if summary.memory == "coloured":
            cause = "has memory, so the model has the hidden coloured noise"
        corrections.append(f"The series {cause} {hidden}.")
    if candidate.stride > 1:
        corrections.append(
            f"The model was fitted to steps of {candidate.stride} samples, as single ones have memory or "
            f"`stride` asks. It holds from times of {candidate.stride * step:.4g} ({unit})."
        )
    if isinstance(found, Estimate):
        summary = replace(summary, coarse=bool(found.is_coarse), too_coarse=bool(found.is_too_coarse))
        corrections += _walls(found, observed) + _sampling(found)
        if found.is_too_coarse:
            warnings.append(
                "The step is too coarse to identify the model: the fastest motion is nearly forgotten "
                "between two samples, so its rate and noise are rough guesses. Sample more often."
            )
        elif found.steps.positions and found.coarseness > COARSE:
            warnings.append(
                "The steps are long for velocities taken as differences, so forces and friction may be too "
                f"high by about {found.coarseness / 4:.0%}. Sample more often."
            )
        if found.has_walls and error[np.isfinite(found.settings.walls).any(axis=0)].any():
            warnings.append("Measurement noise blurs the wall, so the drift and noise near it may be wrong.")
    else:
        summary = replace(summary, coarse=found.corrected, too_coarse=not found.settled)
        corrections += _walls(found.candidate.plain, observed)
        corrections += ["Simulation corrected the filter's bias."] * found.corrected
        if not found.settled:
            warnings.append("The fit did not settle, so its drift and noise are rough guesses.")
    for own in (rival.candidate.description for rival in candidate.rivals):
        other = (
            "a hidden variable"
            if own.memory != "none"
            else "averaged samples"
            if own.exposure
            else "other errors"
        )
        corrections.append(f"A model with {other} is nearly as probable, so the main intervals span it too.")
    if candidate.from_moments:
        corrections.append(
            "The drift was chosen to give the density of the data, as their steps are in doubt."
        )
    if candidate.memory:
        warnings.append(
            "The series has memory that no model tried could explain, so correlations and σσᵀ may be wrong. "
            "A variable that drives it may be missing."
        )
    return replace(summary, corrections=tuple(corrections), warnings=tuple(warnings))


def preparations(
    observation: Observation, names: Sequence[str], angles: Sequence[str], positive: Sequence[str], unit: str
) -> list[str]:
    """What was done to the series before any fit."""

    def shares(part: Trend) -> str:
        return ", ".join(f"{share:.0%} of {name}" for name, share in part.variance_explained.items())

    sentences = []
    if spikes := observation.spikes:
        sentences.append(
            f"{len(spikes):,} sample(s) in spikes, dropouts, stuck runs or filled lines were treated as "
            "gaps. The setting glitches=none keeps them."
        )
    for k, level, side in observation.saturation:
        sentences.append(
            f"{names[k]} is cut off {'above' if side > 0 else 'below'} {level:.4g}. The model is that of the "
            "signal before it was clipped. The setting glitches=none fits the values as they are."
        )
    if trend := observation.trend:
        sentences.append(f"A linear trend was removed. Its share of the variance is {shares(trend)}.")
    if season := observation.season:
        periods = " and ".join(f"{period:.4g}" for period in season.periods)
        sentences.append(
            f"A cycle of period {periods} ({unit}) was removed, and the model is that of the rest. Its "
            f"share of the variance is {shares(season)}."
        )
    if angles:
        sentences.append(
            f"{', '.join(angles)}: treated as periodic, with each step taken the short way round."
        )
    if positive:
        sentences.append(
            f"{', '.join(positive)}: never negative and close to zero, so the model stays positive."
        )
    return sentences


def _walls(estimate: Estimate, names: Sequence[str]) -> list[str]:
    walls = estimate.settings.walls
    places = " and ".join(f"{names[k]} = {walls[side, k]:.4g}" for side, k in np.argwhere(np.isfinite(walls)))
    told = f"Paths are reflected at {places}. That push is no part of the drift."
    return [told] if estimate.has_walls else []


def _sampling(estimate: Estimate) -> list[str]:
    sentences = []
    if estimate.steps.times is not None:
        sentences.append("The steps are irregular, and each was used with its own length.")
    if estimate.has_closed_form or (estimate.corrected and estimate.is_coarse):
        how = "exactly, as the model is linear" if estimate.has_closed_form else "by simulating each step"
        why = " for a variable without noise" if estimate.degenerate.any() else ""
        sentences.append(
            f"The sampling is coarse{why}: a step is {estimate.coarseness:.2g} of the drift's correlation "
            f"time. This was corrected {how}."
        )
    return sentences


def _description(found: Estimate | Posterior, model: Dynamics, family: str) -> str:
    drift = _DRIFTS[family]
    if model.periods and family == "polynomial":
        drift = "A sparse trigonometric drift"
    if found.symmetry is not None:
        drift += ", symmetric about a point,"
    noise = "constant noise" if isinstance(model.noise, ConstantNoise) else "noise that depends on the state"
    if isinstance(found, Estimate) and found.degenerate.any() and not found.degenerate.all():
        noise += f", and none in {', '.join(compress(model.variables, found.degenerate))}"
    return f"{drift} with {noise}."
