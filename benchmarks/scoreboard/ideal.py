"""The ideal width of an interval: what the record allows to one who knows how it was made.

It is the median width, over three records, of an oracle's 95% interval. The oracle is the maximum-likelihood
fit of the true equation, `ergodrift.fit(record, model=...)`, which starts at the true parameters and is told
of any averaging and measurement error. It still estimates every parameter, and the size of that error.

The likelihood cannot describe every imperfection, so the oracle's records differ in this way: filled rows are
blank, an AR(1) error is white, rounding is a white error of the same variance, and nothing is clipped or has
a cycle added. The width is then only a guide.

Where the oracle gives no interval for the variance, or leaves a parameter undetermined, the ideal is 3.92
times the scatter of the time average over 100 records. The passage time then has none, and an autocorrelation
has one only in a single track of even steps that resolve its lag.
"""

import math
from dataclasses import replace

import numpy as np

import ergodrift
from scoreboard.kind import Kind
from scoreboard.store import stored
from scoreboard.trial import Calls, answers

_RECORDS, _SCATTER_RECORDS = 3, 100


def ideal(kind):
    """By statistic, in the units of the kind's records."""
    widths = stored(ideal_widths, _describable(kind))
    return {name: unit * widths[name] for name, unit in kind.units.items() if name in widths}


def ideal_widths(kind):
    fits = [_oracle_widths(kind, seed) for seed in range(_RECORDS)]
    given = {name: [fit[name] for fit in fits if name in fit] for name in kind.units}
    widths = {name: np.median(own) for name, own in given.items() if 2 * len(own) > _RECORDS}
    return widths if "variance" in widths else _scatter_widths(kind)


def _scatter_widths(kind):
    seen, records = kind.observer, [kind.record(seed).x for seed in range(_SCATTER_RECORDS)]
    averages = {"variance": [x.var() for x in records]}
    for name, lag in zip(("near", "far"), kind.lags, strict=True):
        if (rows := round(lag / seen.step)) and not seen.poisson and seen.tracks == 1:
            averages[name] = [x.autocorr(rows) for x in records]
    return {name: 3.92 * np.std(own, ddof=1) for name, own in averages.items()}


def _describable(kind):
    """The kind as the oracle sees it, in the system's own units."""
    seen = kind.observer
    changes = {"cycle": None, "error_memory": 0.0, "ceiling": None, "resolution": 0.0}
    changes |= {"error": math.hypot(seen.error, seen.resolution / 12**0.5)}
    changes |= {"filled": 0.0, "gaps": seen.gaps + seen.filled}
    changes |= {"upsampled": 1, "step": seen.step * seen.upsampled, "rows": seen.rows // seen.upsampled}
    return Kind(kind.system, replace(seen, **changes))


def _oracle_widths(kind, seed):
    system, seen, call = kind.system, kind.observer, Calls()
    names = system.variables
    equation = ergodrift.SDE(
        names,
        list(system.drift.values()),
        [[system.noise[row] if row == column else 0 for column in names] for row in names],
        system.parameters,
        system.start,
        bounds=None if system.domain == "line" else {"x": (0, None)},
    )
    told = {"measurement_noise": "auto" if seen.error else 0, "exposure": int(seen.averaged)}
    model, undetermined = call(ergodrift.fit, kind.record(seed), model=equation, check=False, **told)
    if model is None or undetermined:
        return {}
    widths = {name: high - low for name, ((_, low, high), _) in answers(model, kind, call).items()}
    return {name: width for name, width in widths.items() if 0 < width < np.inf}
