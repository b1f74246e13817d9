"""The random numbers and elementary functions, as the vector kernel computes them."""

import numpy as np
import pytest
from scipy import stats

import oracle
from ergodrift.engine import random
from ergodrift.engine.ensemble import Ensemble, Meter
from ergodrift.models.dynamics import from_expressions
from ergodrift.models.expressions import FUNCTIONS
from ergodrift.models.fields import Formulas

# From the known-answer file of Random123, the generator's reference implementation.
PUBLISHED = [
    ("0 0 0 0", "0 0", "6627e8d5 e169c58d bc57ac4c 9b00dbd8"),
    ("ffffffff ffffffff ffffffff ffffffff", "ffffffff ffffffff", "408f276d 41c83b0e a20bc7c6 6d5451fd"),
    ("243f6a88 85a308d3 13198a2e 03707344", "a4093822 299f31d0", "d16cfe09 94fdcceb 5001e420 24126ea1"),
]


@pytest.mark.parametrize("texts", PUBLISHED)
def test_philox_gives_the_published_vectors(texts):
    counter, key, expected = ([int(word, 16) for word in text.split()] for text in texts)
    words = random.philox(*map(np.uint64, counter), np.uint64(key[0] + (key[1] << 32)))
    assert [int(word) % 2**32 for word in words] == expected
    assert oracle.philox(counter, key) == expected


def test_normals_are_right_in_the_tails_and_uncorrelated():
    draws = from_expressions(["x"], ["-x"], [[1]])  # At step 1, each state is a fresh draw.
    edges, lags = np.linspace(-6, 6, 25), np.arange(1, 9)
    meter = Meter(np.zeros(1), products=np.column_stack([0 * lags, 0 * lags, lags]), edges=edges[None])
    sums = Ensemble([draws], 1.0, 64, seed=1).watch(meter).measure(2**21, groups=1)
    count = sums.count.item()
    expected = count * np.diff(stats.norm.cdf(edges))
    low, high = stats.poisson.interval(1 - 1e-5, expected)
    assert ((low <= sums.histogram.ravel()) & (sums.histogram.ravel() <= high)).all()
    assert (abs(sums.products) < 4 * np.sqrt(count)).all()
    assert (
        abs(sums.powers.ravel() / count - [0, 1, 0, 3]) < 4 * np.sqrt(np.array([1, 2, 15, 96]) / count)
    ).all()


def test_every_function_matches_numpy():
    texts = [f"{name}(x{', 0.3' * (function.nin - 1)})" for name, function in FUNCTIONS.items()]
    texts += ["x**2.5", "2**x", "x**x", "(-2)**x", "0**x", "x**-3", "x >= 1", "1/x", "1/(1 + exp(x))"]
    texts += ["(2 + abs(x))**tanh(x)"]
    functions, model = Formulas(tuple(texts), ("x",)), from_expressions(["x"], [0], [[1]])
    size = np.concatenate([np.geomspace(1e-30, 1e6, 1000), np.linspace(0, 20, 1001)])
    x = np.concatenate([size, -size[:1000] * 1.0001, -size[1001:] - 1e-3, -np.arange(9.0)])[:, None]
    found = Ensemble([model], 1.0, len(x), start=x, observables=functions).record(1, (0, 0))[:, 0, 1:]
    with np.errstate(all="ignore"):
        expected = functions(x)
    for k, text in enumerate(texts):
        # A power goes through its logarithm, whose rounding grows with the result's exponent.
        close = np.isclose(
            found[:, k], expected[:, k], 2e-13 if "**" in text or "cbrt" in text else 1e-15, 1e-300, True
        )
        assert close.all(), (text, x[~close][:3])
