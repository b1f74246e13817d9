"""How far a model's variogram and density are from the data's. It decides among imperfect models."""

from dataclasses import replace

import numpy as np

from ergodrift.engine.instrument import Instrument
from ergodrift.errors import DivergenceError
from ergodrift.learn.auto.record.steps import Steps
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.observation import Observation
from ergodrift.models.parts import Array

_PATHS, _SPANS, _SATURATED, _LONGEST, _FEWEST_PARTS = 64, 16, 1.8, 2**9, 8
_BINS = 16


def misfit(model: Dynamics, observation: Observation, steps: Steps, seed: int) -> float:
    """At worst: the variograms' gap over twice the variance, plus the densities' L¹ distance."""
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
    laws = [_distance(*each) for each in zip(steps.sample(2**15).T, records, steps.periods, strict=True)]
    return float((gaps + laws).max())


def _distance(data: Array, records: Array, period: float) -> float:
    data, records = (own % period if period else own for own in (data, records.ravel()))
    edges = np.quantile(data, np.arange(1, _BINS) / _BINS)
    shares = [np.bincount(np.searchsorted(edges, own), minlength=_BINS) / len(own) for own in (data, records)]
    return float(np.abs(np.subtract(*shares)).sum())
