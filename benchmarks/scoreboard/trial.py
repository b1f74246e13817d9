"""One fit, through the public calls with their default options."""

import time
import warnings

import numpy as np

import ergodrift
from scoreboard.kind import digest
from scoreboard.truth import truth

STATISTICS = "variance", "near", "far", "passage"
_ENDS = "", "_low", "_high"
COLUMNS = [
    *("kind", "definition", "seed", "refused", "crashed", "grade"),
    *("memory", "measurement_noise", "exposure", "fit_seconds", "seconds"),
    *(name + part for name in STATISTICS for part in (*_ENDS, "_true", "_true_error", "_warned")),
    "messages",
]


class Calls:
    """Calls the library, and keeps its refusals and any other exceptions."""

    def __init__(self):
        self.messages, self.crashed = [], False

    def __call__(self, function, *arguments, **options):
        """The result or else None, and whether there was a FitWarning."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                result = function(*arguments, **options)
            except Exception as error:
                result = None
                self.crashed |= not isinstance(error, ergodrift.InputError | ergodrift.ComputationError)
                self.messages.append(" ".join(f"{type(error).__name__}: {error}".split()))
        return result, any(issubclass(own.category, ergodrift.FitWarning) for own in caught)


def answers(model, kind, call):
    """For each statistic that the model gives: its estimate, low and high, and whether it was warned of."""
    found = {}
    result, warned = call(model.statistics, lags=kind.lags)
    if result is not None:
        x = result.sel(variable="x")
        found["variance"] = _interval(x, "variance"), warned
        for k, name in enumerate(("near", "far")):
            found[name] = _interval(x.isel(lag=k), "autocorrelation"), warned
    if kind.passage:
        result, warned = call(model.passage_time, *kind.passage)
        if result is not None:
            found["passage"] = _interval(result, "time"), warned
    return found


def trial(name, kind, seed):
    """A row of `COLUMNS`, without those that do not apply."""
    row, record, call = {"kind": name, "definition": digest(kind), "seed": seed}, kind.record(seed), Calls()
    for statistic, (value, error) in truth(kind).items():
        row |= {f"{statistic}_true": value, f"{statistic}_true_error": error}
    began = time.process_time()
    model, doubted = call(ergodrift.fit, record)
    row |= {"refused": int(model is None), "fit_seconds": time.process_time() - began}
    if model is not None:
        notes = model.notes
        row |= {
            "grade": model.verdict.grade,
            "memory": notes.get("memory"),
            "exposure": notes.get("exposure"),
        }
        row["measurement_noise"] = notes.get("measurement_noise", [0])[0] or None
        for statistic, (interval, warned) in answers(model, kind, call).items():
            row |= {statistic + end: value for end, value in zip(_ENDS, interval, strict=True)}
            row[f"{statistic}_warned"] = int(doubted or warned)
    seconds = time.process_time() - began
    return row | {"seconds": seconds, "crashed": int(call.crashed), "messages": " | ".join(call.messages)}


def _interval(result, name):
    return [float(result.get(name + end, np.nan)) for end in _ENDS]
