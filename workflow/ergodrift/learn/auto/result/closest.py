"""A model whose variogram or density is far from the data's is never preferred to one that has them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ergodrift.engine.instrument import Instrument
from ergodrift.errors import DivergenceError
from ergodrift.learn.auto.descriptions.refinement import Posterior
from ergodrift.learn.auto.fitting.estimate import Settings
from ergodrift.learn.auto.memory.diagnosis import Explanation
from ergodrift.learn.auto.record.steps import Steps
from ergodrift.learn.auto.result.assembly import Assembled, from_estimate
from ergodrift.learn.auto.result.from_posterior import from_posterior
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.observation import Observation
from ergodrift.models.parts import Array

_PATHS, _SPANS, _SATURATED, _LONGEST, _FEWEST_PARTS = 64, 16, 1.8, 2**9, 8
_BINS, _FAR = 16, 0.4


def closest(
    explanations: Iterator[tuple[Explanation, bool]], names: Sequence[str], steps: Steps, settings: Settings
) -> tuple[Explanation, Assembled]:
    """The first that suffices, unless it is far off. Otherwise the one with the least misfit."""
    found: list[tuple[float, Explanation, Assembled]] = []
    for own, suffices in explanations:
        trusted = suffices and not found
        if isinstance(own.model, Posterior):
            made = from_posterior(own.model, names)
            # Only a record in equilibrium need have the invariant law.
            doubted = settings.stationary and own.model.candidate.release is None
        else:
            made, doubted = from_estimate(own.model, names, own.from_moments), own.from_moments
        gap = misfit(made.model, own.observation, steps, settings.seed) if doubted or not trusted else 0
        if trusted and gap < _FAR:
            return own, made
        # A short record is far even from a right model, and then the order of trust has to count.
        found.append((gap / (1 + trusted), own, made))
    return min(found, key=lambda entry: entry[0])[1:]


def rivals_of(
    explanation: Explanation, names: Sequence[str], steps: Steps, seed: int
) -> tuple[Explanation, tuple[Dynamics, ...]]:
    """It with only those rivals that have the data's law, and their models."""
    built = ((own, from_posterior(own, names).model) for own in explanation.rivals)
    kept = [
        (own, model)
        for own, model in built
        if misfit(model, Explanation(own).observation, steps, seed) < _FAR
    ]
    return explanation._replace(rivals=tuple(own for own, _ in kept)), tuple(model for _, model in kept)


def misfit(model: Dynamics, observation: Observation, steps: Steps, seed: int) -> float:
    """At worst: the relative gap of the variograms or of the spreads, plus the densities' L¹ distance."""
    data: list[Array] = []
    steps = replace(steps, record=replace(steps.record, values=np.clip(steps.values, *observation.limits)))
    variance = steps.sample().var(axis=0)
    while not data or (data[-1] < _SATURATED * variance).any():
        some = steps.arranged(lag := 2 ** len(data), 0).pilot(2**16)
        if data and (lag > _LONGEST or _SPANS * lag > len(some)):
            break
        data.append(some.mean_squares())
    longest, starts = 2 ** (len(data) - 1), np.tile(model.start, (_PATHS, 1))
    starts[:, : steps.dimension] = steps.values[np.linspace(0, len(steps.values) - 1, _PATHS).astype(int)]
    parts = max(round(steps.step / (model.step or steps.step)), _FEWEST_PARTS * bool(observation.exposure))
    instrument = Instrument(model, observation, steps.step / parts, _PATHS, (seed, 3))
    rows = 4 * longest + np.arange(_SPANS * max(longest, 16))
    try:
        records = instrument.measure(
            np.clip(starts, *model.limits), parts * rows, instrument.windows(np.full(len(rows), parts))
        )
    except DivergenceError:
        return np.inf
    own = [
        np.mean((records[..., lag:] - records[..., :-lag]) ** 2, axis=(1, 2))
        for lag in 2 ** np.arange(len(data))
    ]
    gaps = np.sqrt(np.mean(np.subtract(own, data) ** 2, axis=0)) / data[-1]
    spreads = np.log(records.var(axis=(1, 2)) / variance + 1e-300) * (steps.periods == 0)
    gaps = np.maximum(gaps, np.abs(spreads) / 2)
    laws = [_distance(*each) for each in zip(steps.sample(2**15).T, records, steps.periods, strict=True)]
    return float((gaps + laws).max())


def _distance(data: Array, records: Array, period: float) -> float:
    data, records = (own % period if period else own for own in (data, records.ravel()))
    edges = np.quantile(data, np.arange(1, _BINS) / _BINS)
    shares = [np.bincount(np.searchsorted(edges, own), minlength=_BINS) / len(own) for own in (data, records)]
    return float(np.abs(np.subtract(*shares)).sum())
