"""Counter-based normal numbers: a draw depends on (seed, path, step) and on nothing else.

The generator is Philox4x32-10 (Salmon, Moraes, Dror and Shaw, SC 2011). Its 32-bit words are held in
64-bit integers, whose upper halves are ignored.
"""

import math

import numpy as np

from ergodrift.engine.elementary import BITS_OF_2_52, horner, split_log, turn
from ergodrift.engine.primitives import Value, as_bits, as_float, fma, load, sqrt, store

WORD, LOW_WORD = np.uint64(32), np.uint64(2**32 - 1)
MULTIPLIERS = np.uint64(0xD2511F53), np.uint64(0xCD9E8D57)
KEY_STEPS = np.uint64(0x9E3779B9), np.uint64(0xBB67AE85)
BYTE, ANGLE_BITS, ANGLE = np.uint64(8), np.uint64(24), np.uint64(2**24 - 4)
LOG_FOUR = math.log(4)
# The last bit of this number is worth 2⁻⁴⁰.
BITS_OF_4096 = np.float64(4096).view(np.uint64)

# Chebyshev interpolants in the square of the argument, good to 1e-13, which is finer than the random bits:
# of −4 artanh(s)/s for |s| ≤ 3 − √8, and of sin(a)/a and cos(a) for |a| ≤ π/4.
# fmt: off
RADIUS_SERIES = (
    -0.3921619127950611, -0.4434849982015498, -0.5714433229175145,
    -0.7999998978366476, -1.3333333335915851, -3.9999999999998943,
)
SINE_SERIES = (
    -2.475655877198039e-08, 2.7555271893389817e-06, -0.0001984126329839051,
    0.00833333332387815, -0.16666666666616686, 0.9999999999999957,
)
COSINE_SERIES = (
    -2.717342984102282e-07, 2.4798928755323667e-05, -0.0013888880393776424,
    0.04166666654391119, -0.49999999999351113, 0.9999999999999444,
)
# fmt: on

Round = tuple[Value, Value, Value, Value, Value, Value]


def philox_round(state: Round) -> Round:
    c0, c1, c2, c3, k0, k1 = state
    first, second = (c0 & LOW_WORD) * MULTIPLIERS[0], (c2 & LOW_WORD) * MULTIPLIERS[1]
    c0, c2 = (second >> WORD) ^ (c1 ^ k0), (first >> WORD) ^ (c3 ^ k1)
    return c0, second, c2, first, k0 + KEY_STEPS[0], k1 + KEY_STEPS[1]


def five_rounds(state: Round) -> Round:
    """Not a loop, so that a word stays a single number for as long as it is the same on every path."""
    return philox_round(philox_round(philox_round(philox_round(philox_round(state)))))


def philox(c0: Value, c1: Value, c2: Value, c3: Value, key: Value) -> tuple[Value, Value, Value, Value]:
    c0, c1, c2, c3, _, _ = five_rounds(five_rounds((c0, c1, c2, c3, key & LOW_WORD, key >> WORD)))
    return c0, c1, c2, c3


def box_muller(high: Value, low: Value) -> tuple[Value, Value]:
    """Two normals from 64 bits. The radius takes 40, so the tails reach 7.5 standard deviations."""
    bits = ((high & LOW_WORD) << BYTE) | ((low & LOW_WORD) >> ANGLE_BITS)
    k, s = split_log(as_float(bits | BITS_OF_4096) - (4096 - 2.0**-41))
    radius = sqrt(fma(s, horner(s * s, RADIUS_SERIES), k * -LOG_FOUR))
    # The last two bits choose the quadrant.
    angle = (as_float((low & ANGLE) | BITS_OF_2_52) - (2.0**52 + 2**23 - 2)) * (math.pi * 2.0**-25)
    square = angle * angle
    sine, cosine = turn(angle * horner(square, SINE_SERIES), horner(square, COSINE_SERIES), low)
    return radius * cosine, radius * sine


def words(key: Value, path: Value, count: Value, group: int) -> tuple[Value, Value, Value, Value]:
    return philox(count, count >> WORD, path, np.uint64(group), key)


def normals(key: Value, path: Value, counter: int, group: int) -> tuple[Value, Value, Value, Value]:
    """Four independent standard normals."""
    w0, w1, w2, w3 = words(key, path, np.uint64(counter), group)
    z0, z1 = box_muller(w0, w1)
    z2, z3 = box_muller(w2, w3)
    return z0, z1, z2, z3


def store_normals(
    array: Value, first: int, column: Value, key: Value, path: Value, count: Value, stride: int, groups: int
) -> None:
    """Fill the rows from `first` on with the `normals` of every group, for counts `stride` apart."""
    # Two short loops keep their values in registers, where one long one would not.
    row = first
    while row < len(array):
        for group in range(groups):
            w0, w1, w2, w3 = words(key, path, count, group)
            store(array, row, column, as_float(w0))
            store(array, row + 1, column, as_float(w1))
            store(array, row + 2, column, as_float(w2))
            store(array, row + 3, column, as_float(w3))
            row += 4
        count = count + np.uint64(stride)
    for row in range(first, len(array), 2):
        z0, z1 = box_muller(as_bits(load(array, row, column)), as_bits(load(array, row + 1, column)))
        store(array, row, column, z0)
        store(array, row + 1, column, z1)
