"""Families of SDEs, each with the questions that are asked of its first variable, x.

A term whose coefficient is zero, such as a tilt, is there for the oracle, which has to estimate it.
"""

from dataclasses import dataclass
from typing import NamedTuple


class Passage(NamedTuple):
    """From x = `start`, with every other variable at zero, until x > `level`."""

    start: float
    level: float


@dataclass(frozen=True)
class System:
    """The Itô equation with these formulas. Each variable has its own noise, which depends on it alone."""

    drift: dict[str, str]
    noise: dict[str, str]
    parameters: dict[str, float]
    # The second is near the slowest correlation time.
    lags: tuple[float, float]
    # None where it depends on how a model writes its hidden variables.
    passage: Passage | None
    # The last so many variables are not measured.
    hidden: int = 0
    # "line", "positive", or "wall" for reflection at x = 0.
    domain: str = "line"
    # The simulator's longest step.
    step: float = 0.01

    @property
    def variables(self) -> list[str]:
        return list(self.drift)

    @property
    def measured(self) -> list[str]:
        return self.variables[: len(self.drift) - self.hidden]

    @property
    def start(self) -> list[float]:
        return [self.passage.start if self.passage else 1.0] + [0.0] * (len(self.drift) - 1)


CUBIC = "c + a*x + g*x**2 - b*x**3"
_WELL = {"c": 0, "a": 1, "g": 0, "b": 1}
_ACROSS = Passage(-1, 1)


def linear(rate=1.0, s=1.0):
    spread, lags = s / (2 * rate) ** 0.5, (0.5 / rate, 2 / rate)
    values = {"c": 0, "k": rate, "s": s}
    return System({"x": "c - k*x"}, {"x": "s"}, values, lags, Passage(0, 1.4 * spread), step=0.02 / rate)


def double_well(s=0.7, tilt=0.0):
    return System({"x": CUBIC}, {"x": "s"}, _WELL | {"c": tilt, "s": s}, (1, 8), _ACROSS)


def rippled(height=1.5, wavenumber=3.0, s=1.1):
    """Several wells in a parabola."""
    values = {"c": 0, "k": 0.5, "a": height, "w": wavenumber, "p": 0, "s": s}
    return System({"x": "c - k*x - a*sin(w*x + p)"}, {"x": "s"}, values, (1, 5), Passage(0, 2))


def heavy_tailed(growth=0.4):
    """Student's law, with 1 + 2/`growth` degrees of freedom."""
    values = {"c": 0, "k": 1, "a": 1, "g": growth, "m": 0}
    return System({"x": "c - k*x"}, {"x": "sqrt(a + g*(x - m)**2)"}, values, (0.5, 2), Passage(0, 1.5))


def logistic(s=1.0):
    values, passage = {"a": 1, "b": 1, "s": s}, Passage(0.5, 1.5)
    return System({"x": "x*(a - b*x)"}, {"x": "s*x"}, values, (0.5, 3), passage, domain="positive")


def gompertz(s=0.6):
    values, passage = {"a": 0, "k": 1, "s": s}, Passage(1, 1 + s)
    return System({"x": "x*(a - k*log(x))"}, {"x": "s*x"}, values, (0.5, 2), passage, domain="positive")


def square_root(s=0.8):
    """Cox, Ingersoll and Ross's process."""
    values, passage = {"c": 1, "k": 1, "s": s}, Passage(1, 1 + s)
    return System({"x": "c - k*x"}, {"x": "s*sqrt(x)"}, values, (0.5, 2), passage, domain="positive")


def wall(s=1.0):
    """A constant drift towards a reflecting wall."""
    lags, passage = (0.5 * s**2, 2 * s**2), Passage(0.25 * s**2, 1.25 * s**2)
    return System({"x": "-c"}, {"x": "s"}, {"c": 1, "s": s}, lags, passage, domain="wall", step=0.005)


def coloured(rate=0.3, s=0.3**0.5, q=0.6**0.5):
    """Passages start at the mean, which is the same state however the hidden forcing is written."""
    drift, values = {"x": "c - k*x + y", "y": "-r*y"}, {"c": 0, "k": 1, "r": rate, "s": s, "q": q}
    spread = (s**2 / 2 + q**2 / (2 * rate * (1 + rate))) ** 0.5
    return System(drift, {"x": "s", "y": "q"}, values, (1, 2.4 / rate), Passage(0, spread), hidden=1)


def forced_well(rate=0.01, spread=0.2, s=0.6):
    """A double well under a hidden forcing with this rate and standard deviation."""
    values = _WELL | {"r": rate, "s": s, "q": spread * (2 * rate) ** 0.5}
    drift, lags = {"x": f"{CUBIC} + y", "y": "-r*y"}, (2, max(8, 0.5 / rate))
    return System(drift, {"x": "s", "y": "q"}, values, lags, _ACROSS, hidden=1)


def inertial_well(friction=0.5, temperature=0.5):
    values = _WELL | {"f": friction, "s": (2 * friction * temperature) ** 0.5}
    drift = {"x": "v", "v": f"{CUBIC} - f*v"}
    return System(drift, {"x": "0", "v": "s"}, values, (1, 6), _ACROSS, hidden=1)


def oscillator(friction=0.4, hidden=1):
    """Harmonic and underdamped, with unit variance."""
    values = {"c": 0, "k": 1, "f": friction, "s": (2 * friction) ** 0.5}
    drift = {"x": "v", "v": "c - k*x - f*v"}
    return System(drift, {"x": "0", "v": "s"}, values, (1, 6), Passage(0, 1.2), hidden)


def hopf(frequency=2.0, s=0.3, hidden=0):
    """A noisy limit cycle of unit radius."""
    growth = "(a - b*(x**2 + y**2))"
    drift = {"x": f"c + {growth}*x - w*y", "y": f"{growth}*y + w*x"}
    values, passage = {"c": 0, "a": 1, "b": 1, "w": frequency, "s": s}, Passage(-1, 1)
    lags = 1 / frequency, 12 / frequency
    return System(drift, {"x": "s", "y": "s"}, values, lags, None if hidden else passage, hidden, step=0.005)


def rotating_well(coupling=1.0, s=0.6):
    drift = {"x": f"{CUBIC} - u*y", "y": "e + w*x - k*y"}
    values = _WELL | {"u": coupling, "e": 0, "w": 1, "k": 1, "s": s, "q": s}
    return System(drift, {"x": "s", "y": "q"}, values, (0.5, 3), Passage(-0.5, 1))


def linear_chain(coupling=1.0, hidden=0):
    """Three variables. Passages start at the mean, as for `coloured`."""
    drift = {"x": "c - k*x + u*y", "y": "-u*x - m*y + w*z", "z": "-w*y - n*z"}
    values = {"c": 0, "k": 1, "m": 0.5, "n": 0.5, "u": coupling, "w": 1, "s": 0.8, "q": 0.8}
    return System(drift, {"x": "s", "y": "q", "z": "q"}, values, (0.5, 2), Passage(0, 0.9), hidden)


def lorenz():
    """Lorenz-63 with weak noise, and with y hidden."""
    drift = {"x": "a*(y - x)", "z": "x*y - b*z", "y": "x*(r - z) - y"}
    values = {"a": 10, "r": 28, "b": 8 / 3, "s": 1}
    return System(drift, dict.fromkeys(drift, "s"), values, (0.1, 0.5), None, hidden=1, step=0.001)


def cubic_ring(size=12):
    """Each variable is pulled by the cube of its distance from its two neighbours."""
    names = ["x", *(f"x{k}" for k in range(2, size + 1))]
    drift = {
        own: f"c - k*{own} + b*(({names[k - 1]} - {own})**3 + ({names[(k + 1) % size]} - {own})**3)"
        for k, own in enumerate(names)
    }
    values = {"c": 0, "k": 0.5, "b": 0.5, "s": 1}
    return System(drift, dict.fromkeys(names, "s"), values, (0.5, 2), Passage(0, 1))
