"""Step code of the Gaussian filter: the mean and covariance of a state between samples, and at one.

A lane's `work` holds matrices of n rows and n + 1 columns, end to end. Moments are [P | m], and the
coefficients of their equations are [E σσᵀ | E b] and A = E ∇b. The first d of the n variables are the
model's. The others are the running integrals of those that are averaged.
"""

import math

from ergodrift.engine.elementary import exp, maximum, minimum, rint, tanh
from ergodrift.engine.primitives import Value, fma, item, load, spread, sqrt, store, where

# FACTOR is [L | c]: the Cholesky factor and the mean at which the coefficients were taken.
STATE, MIDPOINT, PRIOR, FORCING, SLOPE, FACTOR, TERM, PRODUCT = range(8)
MATRICES = 8
# Points this many standard deviations out give the expectations of a cubic in one variable exactly.
REACH = 3**0.5


def entry(work: Value, matrix: int, i: int, j: int, n: int, column: Value) -> Value:
    return load(work, (matrix * n + i) * (n + 1) + j, column)


def put(work: Value, matrix: int, i: int, j: int, n: int, column: Value, value: Value) -> None:
    store(work, (matrix * n + i) * (n + 1) + j, column, value)


def increase(work: Value, matrix: int, i: int, j: int, n: int, column: Value, value: Value) -> None:
    put(work, matrix, i, j, n, column, entry(work, matrix, i, j, n, column) + value)


def copy_matrix(work: Value, source: int, target: int, n: int, column: Value) -> None:
    for row in range(n * (n + 1)):
        store(work, target * n * (n + 1) + row, column, load(work, source * n * (n + 1) + row, column))


def factorise(work: Value, moments: int, floors: Value, d: int, n: int, column: Value) -> None:
    """Prepare a cubature. The floors on the variances give a known state the width that its slopes need."""
    for i in range(d):
        mean = entry(work, moments, i, n, n, column)
        put(work, FACTOR, i, n, n, column, mean)
        for j in range(i + 1):
            rest = entry(work, moments, i, j, n, column)
            for k in range(j):
                rest = fma(-entry(work, FACTOR, i, k, n, column), entry(work, FACTOR, j, k, n, column), rest)
            if j < i:
                put(work, FACTOR, i, j, n, column, rest / entry(work, FACTOR, j, j, n, column))
            else:
                put(
                    work,
                    FACTOR,
                    i,
                    i,
                    n,
                    column,
                    sqrt(maximum(rest, 0.0) + fma(mean * 1e-14, mean, item(floors, i))),
                )
        for j in range(n + 1):
            put(work, FORCING, i, j, n, column, spread(0.0, column))
            put(work, SLOPE, i, j, n, column, spread(0.0, column))


def solve_slopes(work: Value, d: int, n: int, column: Value) -> None:
    """The cubature leaves E[b ξᵀ], which is A L by Stein's lemma."""
    for i in range(d):
        for j in range(d - 1, -1, -1):
            rest = entry(work, SLOPE, i, j, n, column)
            for k in range(j + 1, d):
                rest = fma(-entry(work, SLOPE, i, k, n, column), entry(work, FACTOR, k, j, n, column), rest)
            put(work, SLOPE, i, j, n, column, rest / entry(work, FACTOR, j, j, n, column))


def limit_slopes(work: Value, rate: float, d: int, n: int, column: Value) -> None:
    """Keep the Taylor series stable at a rare state, where the drift is too steep for its substeps."""
    for i in range(d):
        put(work, SLOPE, i, i, n, column, maximum(minimum(entry(work, SLOPE, i, i, n, column), rate), -rate))
        for j in range(i):
            slope = entry(work, SLOPE, i, j, n, column)
            square = slope * entry(work, SLOPE, j, i, n, column) * (1 / (rate * rate))
            put(work, SLOPE, i, j, n, column, slope / maximum(maximum(square, -square), 1.0))


def open_shutter(work: Value, gain: float, d: int, n: int, column: Value) -> None:
    """Let each integral grow at `gain` times its variable."""
    for i in range(d, n):
        put(work, SLOPE, i, i - d, n, column, spread(gain, column))
        put(work, FORCING, i, n, n, column, entry(work, FACTOR, i - d, n, n, column) * gain)


def clear_integrals(work: Value, d: int, n: int, column: Value) -> None:
    for i in range(d, n):
        for j in range(n + 1):
            put(work, STATE, i, j, n, column, spread(0.0, column))
        for j in range(d):
            put(work, STATE, j, i, n, column, spread(0.0, column))


def advance(work: Value, target: int, time: float, order: int, d: int, n: int, column: Value) -> None:
    """Solve dm/dt = E b + A(m − c) and dP/dt = AP + PAᵀ + E σσᵀ from STATE, by their Taylor series.

    Unlike the stages of a Runge-Kutta method, this keeps P positive where a variable has no noise.
    The order 1 gives the moments after an Euler-Maruyama step, whose P also gains δ²APAᵀ.
    """
    copy_matrix(work, STATE, TERM, n, column)
    if target != STATE:
        copy_matrix(work, STATE, target, n, column)
    for i in range(d):
        increase(work, TERM, i, n, n, column, -entry(work, FACTOR, i, n, n, column))
    for power in range(1, order + 1):
        share = time / power
        for i in range(n):
            for j in range(n + 1):
                total = entry(work, SLOPE, i, 0, n, column) * entry(work, TERM, 0, j, n, column)
                for k in range(1, d):
                    total = fma(
                        entry(work, SLOPE, i, k, n, column), entry(work, TERM, k, j, n, column), total
                    )
                put(work, PRODUCT, i, j, n, column, total)
        for i in range(n):
            for j in range(n + 1):
                term = entry(work, PRODUCT, i, j, n, column)
                if j < n:
                    term = term + entry(work, PRODUCT, j, i, n, column)
                if power == 1:
                    term = term + entry(work, FORCING, i, j, n, column)
                if order == 1 and j < n:
                    for k in range(d):
                        slope = entry(work, SLOPE, j, k, n, column) * time
                        term = fma(entry(work, PRODUCT, i, k, n, column), slope, term)
                put(work, TERM, i, j, n, column, term * share)
                increase(work, target, i, j, n, column, term * share)


def reflect(work: Value, walls: Value, d: int, n: int, column: Value) -> None:
    """Give STATE the moments of its law folded at each of `walls`: d lower ones, then d upper ones."""
    for k in range(2 * d):
        i, inward, wall = k % d, 1.0 - 2 * (k // d), item(walls, k)
        if abs(wall) < math.inf:
            depth, variance = (
                (entry(work, STATE, i, n, n, column) - wall) * inward,
                entry(work, STATE, i, i, n, column),
            )
            size = sqrt(maximum(variance, 1e-300))
            z = maximum(minimum(depth / size, 30.0), -30.0)
            slope = tanh(z * fma(z * z, 0.0363, 0.79788456))  # erf(z/√2), to 4e-4
            push = size * 0.79788456 * exp(z * z * -0.5) + depth * (slope - 1.0)
            for j in range(n):
                put(work, STATE, i, j, n, column, entry(work, STATE, i, j, n, column) * slope)
                put(work, STATE, j, i, n, column, entry(work, STATE, i, j, n, column))
            put(work, STATE, i, i, n, column, variance - push * (depth * 2.0 + push))
            increase(work, STATE, i, n, n, column, push * inward)


def condition(
    work: Value, k: int, sample: float, side: float, error: Value, period: float, n: int, column: Value
) -> tuple[Value, Value]:
    """Kalman's update for a sample of variable k. Returns the innovation and its variance.

    With a `side` of ±1, the value is only known to lie above or below `sample` (Tobin, 1958).
    """
    innovation = -entry(work, STATE, k, n, n, column) + sample
    if period:
        innovation = innovation - rint(innovation * (1 / period)) * period
    variance = entry(work, STATE, k, k, n, column) + error
    shift, effective = innovation, variance
    if side:
        size = sqrt(variance)
        z = innovation * side / size
        excess = hazard(z)
        share = maximum(minimum(excess * (excess - z), 1.0), 1e-30)
        shift, effective = excess * size * side / share, variance / share
    for j in range(n):
        put(work, TERM, 0, j, n, column, entry(work, STATE, k, j, n, column))
    put(work, TERM, 0, n, n, column, -shift)
    for i in range(n):
        gain = entry(work, TERM, 0, i, n, column) / effective
        for j in range(n + 1):
            if j >= i:
                increase(work, STATE, i, j, n, column, -gain * entry(work, TERM, 0, j, n, column))
            else:
                put(work, STATE, i, j, n, column, entry(work, STATE, j, i, n, column))
    return innovation, variance


def hazard(z: Value) -> Value:
    """φ(z)/Φ(−z), the mean of a standard normal variable above z, to 1.2% (Börjesson and Sundberg, 1979)."""
    above = maximum(z, -z) * (1 - 1 / math.pi) + sqrt(fma(z, z, 2 * math.pi)) * (1 / math.pi)
    density = exp(z * z * -0.5) * 0.3989422804014327
    return where(z < 0.0, density * above / (above - density), above)
