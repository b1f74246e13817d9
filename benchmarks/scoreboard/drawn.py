"""Kinds of record that are drawn at random, to test a learner on what it was not developed on."""

import numpy as np

from scoreboard import systems
from scoreboard.kind import Kind
from scoreboard.observer import Observer
from scoreboard.simulator import simulator

HELD_OUT_SEED = 731_905
# Each family with the ranges of its arguments. A list is a choice.
_FAMILIES = [
    (systems.linear, {}),
    (systems.double_well, {"s": (0.6, 0.9), "tilt": (-0.15, 0.15)}),
    (systems.rippled, {"height": (0.8, 1.8), "wavenumber": (2, 3.5), "s": (1, 1.3)}),
    (systems.heavy_tailed, {"growth": (0.1, 0.4)}),
    (systems.logistic, {"s": (0.5, 0.9)}),
    (systems.gompertz, {"s": (0.3, 0.7)}),
    (systems.square_root, {"s": (0.4, 0.8)}),
    (systems.wall, {"s": (0.8, 1.3)}),
    (systems.coloured, {"rate": (0.05, 0.5), "s": (0.3, 0.8), "q": (0.3, 1)}),
    (systems.forced_well, {"rate": (0.02, 0.5), "spread": (0.15, 0.4), "s": (0.55, 0.75)}),
    (systems.inertial_well, {"friction": (0.3, 1.5), "temperature": (0.25, 0.6)}),
    (systems.oscillator, {"friction": (0.2, 1), "hidden": [0, 1]}),
    (systems.hopf, {"frequency": (1, 3), "s": (0.25, 0.5), "hidden": [0, 1]}),
    (systems.rotating_well, {"coupling": (0.6, 1.5), "s": (0.5, 0.8)}),
    (systems.linear_chain, {"coupling": (0.5, 2), "hidden": [0, 1, 2]}),
]
_IMPERFECTIONS = "tracks", "times", "error", "ceiling", "resolution", "filled", "gaps"
_CHANCES = np.array([1, 3, 4, 1, 1, 1, 1]) / 12


def drawn(seed, count=16):
    """Kinds by name. The families come in a random order, and each comes once before any comes again."""
    rng, kinds = np.random.default_rng(seed), {}
    for number, index in enumerate(np.resize(rng.permutation(len(_FAMILIES)), count)):
        family, ranges = _FAMILIES[index]
        system = family(**{name: _draw(span, rng) for name, span in ranges.items()})
        unit, time_unit = _log_uniform(1e-3, 1e3, rng), _log_uniform(1e-2, 1e2, rng)
        offset = _short(unit * rng.uniform(-20, 20)) if system.domain != "positive" else 0.0
        kinds[f"drawn-{number:02}-{family.__name__}"] = Kind(
            system, _observer(system, rng), unit, offset, time_unit
        )
    return kinds


def _observer(system, rng):
    """With one to three imperfections, whose sizes follow the spread of x."""
    near, far = system.lags
    pilot = simulator(system).path(system.start, np.full(2000, near), rng)[0][:, 0]
    step = _log_uniform(0.05 * min(near, 1), 0.6 * min(near, 1), rng)
    # Long enough to show the invariant law.
    rows = int(np.clip(max(_log_uniform(2000, 50_000, rng), 150 * far / step), 2000, 50_000))
    choices = {
        "tracks": {"tracks": rows // int(rng.integers(30, 200))},
        "times": {str(rng.choice(["poisson", "averaged"])): True},
        "error": {
            "error": _short(pilot.std() * rng.uniform(0.05, 0.4)),
            "error_memory": _draw((0.3, 0.8), rng) if rng.random() < 0.3 else 0.0,
        },
        "ceiling": {"ceiling": _short(np.quantile(pilot, rng.uniform(0.95, 0.99)))},
        "resolution": {"resolution": _short(pilot.std() * rng.uniform(0.05, 0.4))},
        "filled": {"filled": _draw((0.05, 0.25), rng)},
        "gaps": {"gaps": _draw((0.05, 0.3), rng)},
    }
    chosen = rng.choice(_IMPERFECTIONS, rng.integers(1, 4), replace=False, p=_CHANCES)
    return Observer(step, rows, **{key: value for name in chosen for key, value in choices[name].items()})


def _draw(span, rng):
    return int(rng.choice(span)) if isinstance(span, list) else _short(rng.uniform(*span))


def _log_uniform(low, high, rng):
    return _short(low * (high / low) ** rng.random())


def _short(value):
    return float(f"{value:.3g}")
