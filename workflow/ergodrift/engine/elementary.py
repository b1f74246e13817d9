"""Branch-free elementary functions, good to a few units in the last place.

A call to the C library handles one path at a time, and would cost more than the rest of a step.
"""

import math

import numpy as np

from ergodrift.engine.primitives import Value, as_bits, as_float, fma, spread, where

ONE, TWO, EXPONENT_SHIFT, SIGN_SHIFT = (np.uint64(n) for n in (1, 2, 52, 62))
BITS_OF_ONE, BITS_OF_ROOT_HALF, BITS_OF_2_52 = np.array([1, 0.5**0.5, 2.0**52]).view(np.uint64)
MANTISSA = np.uint64(2**52 - 1)
# Adding this rounds to a whole number, and leaves that number in the low bits.
ROUND = 1.5 * 2.0**52

# Split so that the leading parts multiply a whole number exactly (Cody and Waite).
LN2_HIGH, LN2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
QUARTER_TURN = 1.57079632673412561417, 6.07710050630396597660e-11, 2.02226624879595063154e-21

# Taylor coefficients, highest first, cut where the next term is below rounding on the reduced range.
EXP_SERIES = tuple(1 / math.factorial(n) for n in range(12, 0, -1))
LOG_SERIES = tuple(2 / n for n in range(19, 0, -2))
SIN_SERIES = tuple((-1) ** (n // 2) / math.factorial(n) for n in range(15, 0, -2))
COS_SERIES = tuple((-1) ** (n // 2) / math.factorial(n) for n in range(16, -1, -2))


def maximum(x: Value, floor: Value) -> Value:
    """A NaN in `x` stays NaN."""
    return where(x < floor, floor, x)


def minimum(x: Value, ceiling: Value) -> Value:
    return where(ceiling < x, ceiling, x)


def sign(x: Value) -> Value:
    return where(x < 0.0, -1.0, where(x <= 0.0, 0.0, 1.0))


def rint(x: Value) -> Value:
    return (x + ROUND) - ROUND


def horner(x: Value, coefficients: tuple[float, ...]) -> Value:
    total = spread(coefficients[0], x)
    for coefficient in coefficients[1:]:
        total = fma(total, x, coefficient)
    return total


def whole_number(bits: Value) -> Value:
    """An integer below 2⁵² as a float. AVX2 has no instruction for this."""
    return as_float(bits | BITS_OF_2_52) - 2.0**52


def split_exp(x: Value) -> tuple[Value, Value]:
    """(s, q) with eˣ = s(1 + q), where s is a power of two. The clamps make s exactly 0 or infinite."""
    x = minimum(maximum(x, -709.0), 709.8)
    shifted = fma(x, 1 / (LN2_HIGH + LN2_LOW), ROUND)
    k = shifted - ROUND
    r = fma(k, -LN2_LOW, fma(k, -LN2_HIGH, x))
    return as_float((as_bits(shifted) << EXPONENT_SHIFT) + BITS_OF_ONE), r * horner(r, EXP_SERIES)


def exp(x: Value) -> Value:
    scale, excess = split_exp(x)
    return scale * (1.0 + excess)


def tanh(x: Value) -> Value:
    scale, excess = split_exp(minimum(x + x, 40.0))
    minus_one = fma(scale, excess, scale - 1.0)
    return minus_one / (minus_one + 2.0)


def log_of_positive(x: Value) -> Value:
    """With x = 2ᵏm and m in [√½, √2), log m = 2 artanh((m − 1)/(m + 1))."""
    bits = as_bits(x) + (BITS_OF_ONE - BITS_OF_ROOT_HALF)
    k = whole_number(bits >> EXPONENT_SHIFT) - 1023.0
    m = as_float((bits & MANTISSA) + BITS_OF_ROOT_HALF)
    s = (m - 1.0) / (m + 1.0)
    return fma(k, LN2_HIGH + LN2_LOW, s * horner(s * s, LOG_SERIES))


def log(x: Value) -> Value:
    finite = where(x <= 0.0, where(x < 0.0, math.nan, -math.inf), log_of_positive(x))
    return where(x < math.inf, finite, x)


def log10(x: Value) -> Value:
    return log(x) * 0.4342944819032518


def power(x: Value, exponent: Value) -> Value:
    return exp(exponent * log(x))


def cbrt(x: Value) -> Value:
    return sign(x) * power(abs(x), 1 / 3)


def turn(angle: Value, quarters: Value) -> tuple[Value, Value]:
    """The sine and cosine of angle + quarters·π/2, for |angle| ≤ π/4."""
    square = angle * angle
    sine, cosine = angle * horner(square, SIN_SERIES), horner(square, COS_SERIES)
    odd = (quarters & ONE) == ONE
    return (
        as_float(as_bits(where(odd, cosine, sine)) ^ ((quarters & TWO) << SIGN_SHIFT)),
        as_float(as_bits(where(odd, sine, cosine)) ^ (((quarters + ONE) & TWO) << SIGN_SHIFT)),
    )


def sin_cos(x: Value) -> tuple[Value, Value]:
    shifted = fma(x, 2 / math.pi, ROUND)
    k = ROUND - shifted
    return turn(
        fma(k, QUARTER_TURN[2], fma(k, QUARTER_TURN[1], fma(k, QUARTER_TURN[0], x))), as_bits(shifted)
    )


def sin(x: Value) -> Value:
    return sin_cos(x)[0]


def cos(x: Value) -> Value:
    return sin_cos(x)[1]


def tan(x: Value) -> Value:
    sine, cosine = sin_cos(x)
    return sine / cosine
