"""Whether a record is long and steady enough to establish an invariant law."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ergodrift.learn.samples import Samples
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array
from ergodrift.series.record import Record

# The 2.5% point of Dickey and Fuller's statistic, with a constant in the regression. Fuller's table for
# n samples is close to the first number plus the second over n.
_UNIT_ROOT = -3.12, -5.2
# Wald's statistic for a cubic pull. Simulated random walks, also noisy or geometric, seldom pass 20.
_CUBIC_PULL = 40.0
# A trend counts when it is this many standard errors from zero, and holds this share of the variance.
_TREND_SCORE, _TREND_SHARE = 4.0, 0.1
# The variance ratio of one random walk in a hundred is below this. Fewer samples cannot show their errors.
_SLOW, _FEWEST = 0.005, 100
_ROWS, _SHORT_GAP = 2000, 10
# The regression has up to this many earlier steps, which measurement noise needs.
_MOST_PAST = 24


def with_stationarity(model: Dynamics, samples: Samples) -> Dynamics:
    """`model`, whose fit says whether the measured series behind `samples` establishes an invariant law."""
    assert model.fit
    series = samples.series and replace(samples.series, periods=model.periods)
    if series is None or not (reason := doubt(series, model.observation.noise)):
        return model
    summary = replace(model.fit.summary, warnings=(*model.fit.summary.warnings, reason))
    return model.with_fit(stationary=False, summary=summary)


def doubt(series: Record, errors: Array | None = None) -> str | None:
    """The sentence that says why the record does not establish an invariant law, or None if it does.

    This is the augmented Dickey-Fuller test on each variable, with a cubic and a rank form. Thinning the
    record to a few thousand rows costs no power, which comes from the duration alone, and blunts measurement
    noise. `errors` are the standard deviations that a model found for that noise.
    """
    for k, name in enumerate(series.variables):
        error = 0.0 if errors is None else errors[k]
        if name not in series.periods and (reason := _reason(_bridged(series.column(k)), error, name)):
            return f"{reason}, so this record does not establish an invariant law."
    return None


def _bridged(series: Record) -> Record:
    """With steps across short gaps. A random walk is still one at uneven steps."""
    waits = np.diff(series.times, prepend=np.inf)
    usual = waits.mean(where=series.continued) if series.continued.any() else 0
    return replace(series, stepped=series.stepped | (series.continued & (waits < _SHORT_GAP * usual)))


def _windows(series: Record) -> tuple[Array, Array]:
    """Each sample of the thinned record with those before it, latest first, and its time."""
    lengths = np.diff(series.edges)
    typical = int((lengths**2).sum() / lengths.sum())
    stride = max(1, min(lengths.sum() // _ROWS, typical // 20))
    past = min(_MOST_PAST, typical // stride // 16)
    # Very many short segments say no more than a few thousand of them.
    usable = np.flatnonzero(lengths > stride * (past + 1))
    usable = usable[:: len(usable) // (10 * _ROWS) + 1]
    sizes = (lengths[usable] - 1) // stride + 1
    position = np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    rows = (np.repeat(series.edges[usable], sizes) + stride * position)[position > past]
    return series.values[rows[:, None] - stride * np.arange(past + 2), 0], series.times[rows]


def _reason(series: Record, error: float, name: str) -> str | None:
    windows, times = _windows(series)
    if not len(windows):
        return f"{name} has no two samples in a row"
    windows = (windows - windows.mean()) / (windows.std() or 1)
    clock = (times - times.mean()) / (times.std() or 1)
    changes = -np.diff(windows, axis=1)
    design = np.column_stack([windows[:, 1], np.ones(len(windows)), changes[:, 1:]])
    design = design[:, : _columns_needed(design, changes[:, 0])]
    share = np.mean(clock * windows[:, 0]) ** 2
    if share > _TREND_SHARE and abs(_score(np.column_stack([clock, design]), changes[:, 0])) > _TREND_SCORE:
        return f"A trend holds {share:.0%} of the variance of {name} (the option detrend removes it)"
    critical = _UNIT_ROOT[0] + _UNIT_ROOT[1] / len(windows)
    returns = _score(design, changes[:, 0]) < critical or _cubic_pull(design, changes[:, 0]) > _CUBIC_PULL
    # An error looks like a pull, unless there are earlier steps to spare that explain it.
    if returns and error and design.shape[1] == windows.shape[1]:
        returns = min(_instrumented_scores(series), default=-np.inf) < critical
    if returns or _slow_share(series, error) < _SLOW:
        return None
    return f"{name} returns to its mean too seldom to be told from a random walk or a trend"


def _instrumented_scores(series: Record) -> Iterator[float]:
    """Of moves over 1, 3, 9, … steps against the sample before, which has other errors (Hall, 1989)."""
    x, lengths, reach = series.values[:, 0], np.diff(series.edges), 1
    place, room = np.arange(len(x)) - np.repeat(series.edges[:-1], lengths), np.repeat(lengths, lengths)
    while len(rows := np.flatnonzero((place % (reach + 1) == 0) & (place + reach + 1 < room))) >= _FEWEST / 4:
        moves, earlier = x[rows + reach + 1] - x[rows + 1], x[rows]
        products = (moves - moves.mean()) * (earlier - earlier.mean())
        yield float(products.sum() / np.sqrt(products @ products + 1e-300))
        reach *= 3


def _slow_share(series: Record, error: float) -> float:
    """Breitung's (2002) variance ratio for the ranks of the longest segment, without the errors' variance.

    It is small for an oscillation, whose many earlier steps leave Dickey and Fuller's regression no power.
    """
    x = max(series.segments, key=len)[:, 0]
    x = x[:: len(x) // (8 * _ROWS) + 1]
    if len(x) < _FEWEST or (signal := x.var() - error**2) <= 0:
        return np.inf
    ordered = np.sort(x)
    ranks = (np.searchsorted(ordered, x) + np.searchsorted(ordered, x, "right") - len(x)) / len(x)
    return float(np.mean(ranks.cumsum() ** 2) / (ranks @ ranks) / len(x) * x.var() / signal)


def _cubic_pull(design: Array, response: Array) -> float:
    """The evidence for a cubic in the first column, if it clearly points inward at both ends of the data.

    A linear test misses a few hops between wells. The errors are those of MacKinnon and White (HC3), or
    noise that grows with the level would count as pull.
    """
    x = design[:, 0]
    design, ends = np.column_stack([x**3, x**2, design]), np.vander([x.min(), x.max()], 4)
    inverse = np.linalg.pinv(design)
    weights, leverage = inverse @ response, np.einsum("ij,ji->i", design, inverse)
    influence = inverse[:4] * (response - design @ weights) / np.maximum(1 - leverage, 1e-9)
    if (ends @ weights[:4] * [1, -1] < 2 * np.linalg.norm(ends @ influence, axis=1)).any():
        return 0.0
    return float(weights[:3] @ np.linalg.pinv(influence[:3] @ influence[:3].T) @ weights[:3])


def _columns_needed(design: Array, response: Array) -> int:
    """How many of the first columns to keep, by Akaike's criterion."""
    explained = np.cumsum((response @ np.linalg.qr(design)[0]) ** 2)
    left = np.maximum(response @ response - explained, 1e-12 * (response @ response) + 1e-300)
    costs = len(response) * np.log(left) + 2 * np.arange(len(left))
    return 2 + int(costs[1:].argmin())


def _score(design: Array, response: Array) -> float:
    """The first coefficient of a least-squares fit, in standard errors."""
    inverse = np.linalg.pinv(design.T @ design, hermitian=True)
    weights = inverse @ (design.T @ response)
    variance = ((response - design @ weights) ** 2).sum() / max(len(design) - design.shape[1], 1)
    return float(weights[0] / np.sqrt(variance * inverse[0, 0] + 1e-300))
