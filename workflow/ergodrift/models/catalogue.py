"""Well-known systems by name. Each entry returns the arguments of `from_expressions`."""

from collections.abc import Callable, Mapping
from inspect import signature
from typing import Any

from ergodrift import arguments
from ergodrift.errors import InputError, suggest
from ergodrift.models.dynamics import MAX_VARIABLES

System = dict[str, Any]


def default_names(dimension: int) -> list[str]:
    return ["x"] if dimension == 1 else [f"x{i + 1}" for i in range(dimension)]


def _system(variables: list[str], drift: list[str], step: float, **parameters: float) -> System:
    """A system with noise of size `sigma` on every variable."""
    noise = [["sigma" if row == column else 0 for column in variables] for row in variables]
    return {"variables": variables, "drift": drift, "noise": noise, "step": step, "parameters": parameters}


def ornstein_uhlenbeck(dimension: int = 1) -> System:
    names = default_names(dimension)
    return _system(names, [f"-rate*{x}" for x in names], 0.1, rate=1, sigma=1)


def tanh_well() -> System:
    return _system(["x"], ["-x + depth*tanh(x)"], 0.1, depth=2, sigma=1)


def cubic_well() -> System:
    return _system(["x"], ["a*x - b*x**3"], 0.02, a=1, b=1, sigma=0.7)


def langevin() -> System:
    """Underdamped, with a globally Lipschitz force. It has two wells when depth > 1."""
    drift = ["v", "-x + depth*tanh(x) - friction*v"]
    return _system(["x", "v"], drift, 0.1, depth=0.5, friction=1, sigma=1) | {"noise": [[0], ["sigma"]]}


def rotating_well() -> System:
    """The tanh well with a rotation, so that the drift is no gradient."""
    drift = ["-x + depth*tanh(x) - rotation*y", "rotation*x - y"]
    return _system(["x", "y"], drift, 0.1, depth=2, rotation=0.5, sigma=1)


def lorenz63() -> System:
    drift = ["prandtl*(y - x)", "x*(rho - z) - y", "x*y - beta*z"]
    system = _system(["x", "y", "z"], drift, 0.002, prandtl=10, rho=28, beta=8 / 3, sigma=2)
    return system | {"start": [1, 1, 25]}


def lorenz96(dimension: int = 40) -> System:
    if dimension < 4:
        raise InputError("dimension: lorenz96 needs at least 4 variables.")
    x = default_names(dimension)
    drift = [
        f"({x[(i + 1) % dimension]} - {x[i - 2]})*{x[i - 1]} - {x[i]} + forcing" for i in range(dimension)
    ]
    return _system(x, drift, 0.002, forcing=8, sigma=1)


_ENTRIES: tuple[Callable[..., System], ...] = (
    ornstein_uhlenbeck,
    tanh_well,
    cubic_well,
    langevin,
    rotating_well,
    lorenz63,
    lorenz96,
)
CATALOGUE = {entry.__name__: entry for entry in _ENTRIES}


def lookup(name: str, dimension: int | None = None, parameters: Mapping[str, float] | None = None) -> System:
    """A catalogue system, with some of its parameters replaced."""
    if name not in CATALOGUE:
        raise InputError(f"catalogue: unknown system {name!r}. {suggest(name, CATALOGUE)}")
    if dimension is not None and not signature(CATALOGUE[name]).parameters:
        raise InputError(f"dimension: that of {name} is fixed. Leave it out.")
    sizes = [] if dimension is None else [arguments.whole("dimension", dimension, most=MAX_VARIABLES)]
    system = CATALOGUE[name](*sizes)
    for key in parameters or {}:
        if key not in system["parameters"]:
            raise InputError(f"parameters: {name} has no {key!r}. {suggest(key, system['parameters'])}")
    return system | {"parameters": system["parameters"] | dict(parameters or {})}
