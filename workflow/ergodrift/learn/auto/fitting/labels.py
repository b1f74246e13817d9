"""One pass over the record for the drift, and one for the noise, each given the current estimate."""

from typing import NamedTuple

import numpy as np

from ergodrift.learn.auto.fitting.coarse import SimulatedBias
from ergodrift.learn.auto.fitting.coefficients import Coefficients, pairs
from ergodrift.learn.auto.fitting.moments import Moments
from ergodrift.learn.auto.forms.evidence import Likelihood
from ergodrift.learn.auto.forms.space import Space
from ergodrift.learn.auto.record.steps import Steps
from ergodrift.learn.least_squares import NormalEquations
from ergodrift.models.parts import Array

_CHUNK = 2**19
# A squared residual beyond this multiple of its variance is a jump, or shows that variance wrong.
_WILD = 12.0
# The outermost slice of a tail has this many steps. A variance may fall short by this factor there.
_SLICE, _SHORTFALL = 32, 4.0
# Long sums that vary this much more than short ones show volatility clustering.
_CLUSTERED = 3.0
# The mean of this many squared residuals seldom exceeds this multiple of their variance by chance.
_RECENT, _CHANCE = 64, 1.6


class NoiseLikelihoods(NamedTuple):
    variances: list[Likelihood]
    correlations: list[Likelihood]
    error: Array  # The variance of the measurement noise, or zero where it is not significant.


def drift_likelihoods(
    now: Coefficients, steps: Steps, bias: SimulatedBias | None, rate: float
) -> list[Likelihood]:
    """The labels are the steps over their durations. `rate` tells which irregular steps are long."""
    groups, leaders = _groups(now.varies)
    moments = Moments(now.drift_space, groups)
    for chunk in steps.chunks(_CHUNK // steps.dimension**2):
        moves, durations = (chunk.at(1) - chunk.at(0))[:, steps.driven], chunk.durations()
        moves -= bias(chunk).mean if bias else 0
        weights = durations / (_level(now, chunk)[:, leaders] * _by_group(_clustering(now, chunk), groups))
        if steps.times is not None:
            weights /= 1 + (rate * durations / 2) ** 2
        moments.add(chunk, moves / durations, weights, steps.noisy)
    # Steps overlap, and noisy positions, for which the lag is 2, about double the variance.
    variances = now.typical * steps.stride * max(1, steps.lag)
    return [moments.likelihood(k, variances[k], now.error[k]) for k in range(len(groups))]


def noise_likelihoods(now: Coefficients, steps: Steps, bias: SimulatedBias | None) -> NoiseLikelihoods:
    """The labels are products of residuals over the durations."""
    count, (rows, columns) = len(now.error), pairs(len(now.error))
    groups, leaders = _groups(now.varies | (steps.noisy and steps.times is not None))
    moments, means = Moments(now.noise_space, [*groups, *[len(leaders)] * len(rows)]), []
    for chunk in steps.chunks(_CHUNK // steps.dimension**2):
        products, errors = _products(now, chunk, bias)
        squares, level = np.linalg.diagonal(products), _level(now, chunk)
        blur = 2 * now.error / (chunk.durations() * now.typical)
        level *= _by_group(_shortfall(chunk.before(), squares / (now.typical * (level + blur))), groups)[
            :, groups
        ]
        scatter = (level + blur) / (1 + blur.mean(axis=0))
        spreads = np.sqrt((now.variances_at(chunk.at(0)) + now.variances_at(chunk.at(1 - steps.chain))) / 2)
        labels = np.hstack([squares, products[:, rows, columns] / (spreads[:, rows] * spreads[:, columns])])
        shared = [(scatter / level).mean(axis=1, keepdims=True)] * bool(len(rows))
        scales = np.hstack([scatter[:, leaders], *shared])
        moments.add(chunk, labels, scales**-2 * now.noise_space.holds(chunk.before()))
        for k, wild in enumerate((np.abs(squares) > _WILD * (level + blur) * now.typical).T):
            moments.add_outliers(k, chunk.before()[wild], squares[wild, k] / scales[wild, groups[k]] ** 2)
        variances = _long_run_variances(now.noise_space, chunk, labels / scales[:, moments.groups])
        # Steps that are quieter than their weight says would make the others seem more precise.
        variances[:count] /= np.mean(
            ((spreads**2 / now.typical + blur) / (level + blur)).clip(0, 1) ** 2, axis=0
        )
        sums = squares / scatter, spreads**2 / scatter, errors, errors**2
        means.append(np.concatenate([*(part.mean(axis=0) for part in sums), variances]) * len(chunk))
    found, assumed, error, error_square, variances = np.split(
        np.sum(means, axis=0) / len(steps), count * np.arange(1, 5)
    )
    # The correlations' labels were divided by the earlier variances.
    change = np.sqrt(np.maximum(found / assumed, now.least / now.typical))
    gains = np.append(np.ones(count), 1 / (change[rows] * change[columns]))
    variances = np.maximum(variances * gains**2, np.append(now.least**2, np.full(len(rows), 1e-4)))
    likelihoods = [moments.likelihood(k, variances[k], gain=gains[k]) for k in range(len(gains))]
    significant = steps.noisy & (error > 2 * np.sqrt(error_square / len(steps)))
    return NoiseLikelihoods(likelihoods[:count], likelihoods[count:], np.where(significant, error, 0))


def without_trends(space: Space, states: Array, values: Array, more: Array | None = None) -> Array:
    """`values` less their least-squares fit by a few smooth functions of the states, and by `more`."""
    top = 2 + 4 // states.shape[1]
    columns = [np.ones(len(states))]
    for k, x in enumerate(states.T):
        columns += space.basis.factors(k, x, top + top % 2 * space.basis.periodic[k])[1:]
    design = np.array(columns if more is None else [*columns, *more.T])
    design /= np.maximum(np.linalg.norm(design, axis=1, keepdims=True), 1e-300)
    return values - design.T @ NormalEquations.of(design.T, values).solve(cutoff=1e-12)


def _groups(own: Array) -> tuple[list[int], list[int]]:
    """A group for each marked variable and one for all others, and each group's first variable."""
    names = [k if marked else -1 for k, marked in enumerate(own)]
    distinct = list(dict.fromkeys(names))
    return [distinct.index(name) for name in names], [names.index(name) for name in distinct]


def _level(now: Coefficients, steps: Steps) -> Array:
    """The variances before each step against their means, raised by what one step can change a low one."""
    if not now.varies.any():
        return np.ones((len(steps), len(now.error)))
    some = steps.pilot(2**14)
    start, end = (np.sqrt(now.level_at(some.at(k))) for k in (0, 1))
    low = start <= np.quantile(start, 0.25, axis=0)
    # A variance that dips among the last few samples would give them the weight to confirm it.
    states, share = steps.before(), min(_SLICE / len(steps), 0.25)
    inner = np.clip(states, *np.quantile(states, [share, 1 - share], axis=0))
    level = np.maximum(now.level_at(states), now.level_at(inner))
    return level + 4 * np.mean((end - start) ** 2, axis=0, where=low)


def _by_group(factors: Array, groups: list[int]) -> Array:
    return np.column_stack([factors[:, np.equal(groups, k)].max(axis=1) for k in range(max(groups) + 1)])


def _shortfall(states: Array, ratios: Array) -> Array:
    """How far the model's variances fall short around each state, in ever thinner slices of each tail.

    A variance that is far too low there would give its own region great weight, and so confirm itself.
    """
    factors, ranks = np.ones_like(ratios), _SLICE * 2 ** np.arange(int(np.log2(len(states) / _SLICE + 1)) - 1)
    for x in states.T:
        slices = np.searchsorted(np.sort(x)[np.concatenate([ranks, -1 - ranks[::-1]])], x)
        means = np.array([np.bincount(slices, own) for own in ratios.T]) / np.maximum(np.bincount(slices), 1)
        np.maximum(factors, means.T[slices] / _SHORTFALL, out=factors)
    return factors


def _clustering(now: Coefficients, steps: Steps) -> Array:
    """How far recent residuals exceed the model's, if beyond chance. Volatile steps say less."""
    expected = now.typical * _level(now, steps) * steps.durations() + 2 * now.error
    totals = np.cumsum(now.residuals(steps) ** 2 / expected, axis=0)
    window, delay = _RECENT * steps.stride, (1 + steps.lag) * steps.stride
    factors = np.ones_like(totals)
    if len(steps) > window + delay and not steps.chain:
        factors[window + delay :] = (totals[window:-delay] - totals[: -window - delay]) / (window * _CHANCE)
    return np.maximum(factors, 1)


def _products(now: Coefficients, steps: Steps, bias: SimulatedBias | None) -> tuple[Array, Array]:
    """For each step, guesses at σσᵀ and at the variances of the measurement noise.

    An error that neighbouring steps share cancels in rrᵀ + rr₊ᵀ + r₊rᵀ, and is what remains in −r·r₊.
    """
    residuals, durations = now.residuals(steps), steps.durations()[:, :, None]
    products = residuals[:, :, None] * residuals[:, None, :]
    products -= bias(steps).square if bias else 0
    for after in map(steps.later, range(1, steps.lag + 1)):
        later = now.residuals(after) - (bias(after).mean if bias else 0)
        shared = residuals[:, :, None] * later[:, None, :]
        products += shared + shared.mT
    if not steps.noisy:
        return products / durations, np.zeros_like(residuals)
    # The errors also enter the residuals through the drift, and that part does not cancel.
    flicker = now.flicker(steps.at(1))
    through = np.einsum("kni,knj->nij", flicker, flicker) * durations**2 / steps.pieces
    return (products - through) / durations, np.linalg.diagonal(through / (4 * steps.pieces) - shared)


def _long_run_variances(space: Space, steps: Steps, values: Array) -> Array:
    """The variance of a sum of values, per value. Volatility clustering raises it.

    Where it does, no fit by the state is taken off first, because it would absorb the longest clusters.
    """
    if len(values) < 64 * steps.stride * steps.dimension:
        return values.var(axis=0) * steps.stride
    lengths = 4 * steps.stride * 4 ** np.arange(int(np.log2(len(values) / (64 * steps.stride)) / 2) + 1)

    def by_length(values: Array) -> Array:
        sums = (values[: len(values) // n * n].reshape(-1, n, values.shape[1]).sum(axis=1) for n in lengths)
        return np.array([own.var(axis=0) for own in sums]) / lengths[:, None]

    rest = without_trends(space, steps.before(), values)
    blocks = by_length(rest)
    surely = (blocks * (1 - 2 * np.sqrt(lengths / len(values)))[:, None]).max(axis=0)
    found = np.maximum(surely, rest.var(axis=0))
    return np.where(surely > _CLUSTERED * blocks[0], np.maximum(found, by_length(values).max(axis=0)), found)
