"""Branch-free elementary functions, good to a few units in the last place.

A call to the C library handles one path at a time, and would cost more than the rest of a step.
"""

import math

import numpy as np

from ergodrift.engine.primitives import Value, as_bits, as_float, fma, spread, where

ZERO, ONE, TWO, EXPONENT_SHIFT, SIGN_SHIFT = (np.uint64(n) for n in (0, 1, 2, 52, 62))
BITS_OF_ONE, BITS_OF_ROOT_HALF, BITS_OF_2_52 = np.array([1, 0.5**0.5, 2.0**52]).view(np.uint64)
MANTISSA = np.uint64(2**52 - 1)
# Adding this rounds to a whole number, and leaves that number in the low bits.
ROUND = 1.5 * 2.0**52

# Split so that the leading parts multiply a whole number exactly (Cody and Waite).
LN2_HIGH, LN2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
QUARTER_TURN = 1.57079632673412561417, 6.07710050630396597660e-11, 2.02226624879595063154e-21

# Taylor coefficients, highest first, cut where the next term is below rounding on the reduced range.
LOG_SERIES = tuple(2 / n for n in range(19, 0, -2))
SIN_SERIES = tuple((-1) ** (n // 2) / math.factorial(n) for n in range(15, 0, -2))
COS_SERIES = tuple((-1) ** (n // 2) / math.factorial(n) for n in range(16, -1, -2))
# Chebyshev interpolants, which need fewer terms: of (eʳ − 1)/r for |r| ≤ ½ log 2, and of 2ʳ for |r| ≤ ½.
# fmt: off
EXPM1_SERIES = (
    2.5105217004720745e-08, 2.7626371065696354e-07, 2.7557255400206422e-06, 2.480150431378554e-05,
    0.00019841269874820627, 0.001388888893251478, 0.008333333333326136, 0.041666666666573066,
    0.1666666666666667, 0.5000000000000006, 1.0,
)
EXP2_SERIES = (
    7.072585949269223e-09, 1.0208690299958306e-07, 1.321544258792169e-06, 1.5252657260200837e-05,
    0.0001540353044173605, 0.0013333558230164974, 0.009618129107606888, 0.05550410866444772,
    0.24022650695910097, 0.69314718055995, 1.0,
)
# fmt: on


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


def paired_horner(x: Value, coefficients: tuple[float, ...]) -> Value:
    """For an odd number of coefficients. Each step must wait for the last, and two chains halve the wait."""
    square = x * x
    return fma(horner(square, coefficients[1::2]), x, horner(square, coefficients[::2]))


def power_of_two(rounded: Value) -> Value:
    """2ᵏ from k + ROUND. It is exactly 0 at k = −1023, and infinite at 1024."""
    return as_float((as_bits(rounded) << EXPONENT_SHIFT) + BITS_OF_ONE)


def split_exp(x: Value) -> tuple[Value, Value, Value]:
    """(s, r, q) with eˣ = s(1 + rq), where s is a power of two."""
    x = minimum(maximum(x, -709.0), 709.8)
    rounded = fma(x, 1 / (LN2_HIGH + LN2_LOW), ROUND)
    k = rounded - ROUND
    r = fma(k, -LN2_LOW, fma(k, -LN2_HIGH, x))
    return power_of_two(rounded), r, paired_horner(r, EXPM1_SERIES)


def exp(x: Value) -> Value:
    scale, r, quotient = split_exp(x)
    return scale * fma(r, quotient, 1.0)


def exp2(x: Value) -> Value:
    """For kernels, whose exponent is never large and positive. Base two needs no multiplications to split."""
    x = maximum(x, -1023.0)
    rounded = x + ROUND
    return power_of_two(rounded) * horner(x - (rounded - ROUND), EXP2_SERIES)


def tanh(x: Value) -> Value:
    scale, r, quotient = split_exp(minimum(x + x, 40.0))
    minus_one = fma(scale * r, quotient, scale - 1.0)
    return minus_one / (minus_one + 2.0)


def split_log(x: Value) -> tuple[Value, Value]:
    """(k, s) with log x = k log 2 + 2 artanh s, and |s| ≤ 3 − √8, for a positive x."""
    bits = as_bits(x) + (BITS_OF_ONE - BITS_OF_ROOT_HALF)
    m = as_float((bits & MANTISSA) + BITS_OF_ROOT_HALF)
    # AVX2 cannot convert an integer, so it goes into the mantissa of 2⁵².
    return as_float((bits >> EXPONENT_SHIFT) | BITS_OF_2_52) - (2.0**52 + 1023), (m - 1.0) / (m + 1.0)


def log(x: Value) -> Value:
    k, s = split_log(x)
    positive = fma(k, LN2_HIGH + LN2_LOW, s * horner(s * s, LOG_SERIES))
    return where(x < math.inf, where(x <= 0.0, where(x < 0.0, math.nan, -math.inf), positive), x)


def log10(x: Value) -> Value:
    return log(x) * 0.4342944819032518


def positive_power(x: Value, exponent: Value) -> Value:
    return exp(exponent * log(x))


def power(x: Value, exponent: Value) -> Value:
    """As in C, a negative base has its whole powers, and x⁰ is 1 for every x."""
    size, times = positive_power(abs(x), exponent), minimum(abs(exponent), 2.0**51)
    signed = where(2.0 * rint(0.5 * times) == times, size, where(rint(times) == times, -size, math.nan))
    return where(exponent == 0.0, 1.0, where(x < 0.0, signed, size))


def cbrt(x: Value) -> Value:
    return sign(x) * positive_power(abs(x), 1 / 3)


def turn(sine: Value, cosine: Value, quarters: Value) -> tuple[Value, Value]:
    """The sine and cosine of an angle that is larger by quarters·π/2."""
    even, flip = (quarters & ONE) == ZERO, (quarters & TWO) << SIGN_SHIFT
    sine, cosine = where(even, sine, cosine), where(even, cosine, -sine)
    return as_float(as_bits(sine) ^ flip), as_float(as_bits(cosine) ^ flip)


def sin_cos(x: Value) -> tuple[Value, Value]:
    rounded = fma(x, 2 / math.pi, ROUND)
    k = ROUND - rounded
    angle = fma(k, QUARTER_TURN[2], fma(k, QUARTER_TURN[1], fma(k, QUARTER_TURN[0], x)))
    square = angle * angle
    return turn(angle * horner(square, SIN_SERIES), horner(square, COS_SERIES), as_bits(rounded))


def sin(x: Value) -> Value:
    return sin_cos(x)[0]


def cos(x: Value) -> Value:
    return sin_cos(x)[1]


def tan(x: Value) -> Value:
    sine, cosine = sin_cos(x)
    return sine / cosine
