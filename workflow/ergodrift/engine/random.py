"""Counter-based normal numbers: a draw depends on (seed, path, step) and on nothing else.

The generator is Philox4x32-10 (Salmon, Moraes, Dror and Shaw, SC 2011). Its 32-bit words are held in
64-bit integers, whose upper halves are ignored.
"""

import math

import numpy as np

from ergodrift.engine.elementary import log_of_positive, turn, whole_number
from ergodrift.engine.primitives import Value, fma, spread, sqrt

WORD, LOW_WORD = np.uint64(32), np.uint64(2**32 - 1)
MULTIPLIERS = np.uint64(0xD2511F53), np.uint64(0xCD9E8D57)
KEY_STEPS = np.uint64(0x9E3779B9), np.uint64(0xBB67AE85)
BYTE, ANGLE_BITS, QUARTER_BITS = np.uint64(8), np.uint64(24), np.uint64(2)
ANGLE = np.uint64(2**24 - 1)


def philox(c0: Value, c1: Value, c2: Value, c3: Value, key: Value) -> tuple[Value, Value, Value, Value]:
    k0, k1 = key & LOW_WORD, key >> WORD
    for _ in range(10):
        first, second = (c0 & LOW_WORD) * MULTIPLIERS[0], (c2 & LOW_WORD) * MULTIPLIERS[1]
        c0, c1, c2, c3 = (second >> WORD) ^ c1 ^ k0, second, (first >> WORD) ^ c3 ^ k1, first
        k0, k1 = k0 + KEY_STEPS[0], k1 + KEY_STEPS[1]
    return c0 & LOW_WORD, c1 & LOW_WORD, c2 & LOW_WORD, c3 & LOW_WORD


def box_muller(high: Value, low: Value) -> tuple[Value, Value]:
    """Two normals from 64 bits. The radius takes 40, so the tails reach 7.5 standard deviations."""
    uniform = fma(whole_number((high << BYTE) | (low >> ANGLE_BITS)), 2.0**-40, 2.0**-41)
    radius = sqrt(-2.0 * log_of_positive(uniform))
    angle = fma(whole_number((low & ANGLE) >> QUARTER_BITS), math.pi * 2.0**-23, math.pi * (2.0**-24 - 0.25))
    sine, cosine = turn(angle, low)
    return radius * cosine, radius * sine


def normals(key: Value, path: Value, counter: int, group: int) -> tuple[Value, Value, Value, Value]:
    """Four independent standard normals."""
    count = spread(np.uint64(counter), path)
    w0, w1, w2, w3 = philox(count, count >> WORD, path, spread(np.uint64(group), path), key)
    z0, z1 = box_muller(w0, w1)
    z2, z3 = box_muller(w2, w3)
    return z0, z1, z2, z3
