"""The one description of an SDE, whether it is known, perturbed or learned."""

from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from typing import Any

import numpy as np

from ergodrift import arguments
from ergodrift.errors import InputError, suggest
from ergodrift.models.equation import Equation
from ergodrift.models.expressions import NAME
from ergodrift.models.fields import Formulas
from ergodrift.models.fit import DataSummary, Fit
from ergodrift.models.noise import ConstantNoise, Noise, StateNoise
from ergodrift.models.observation import Observation
from ergodrift.models.parts import Array, Field, Part, axes

MAX_VARIABLES = 256
Bounds = Mapping[str, Sequence[float | None]]


class Dynamics(Part):
    """The Itô equation dX = drift(X) dt + σ(X) dW."""

    variables: tuple[str, ...]
    drift: Field
    noise: Noise
    start: Array = axes("variable")
    # The step of the data behind a learned model, or the one that a study gives a known system.
    step: float | None = None
    # (lower, upper) by variable, with None for an open side. Paths never leave them.
    bounds: dict[str, tuple[float | None, float | None]] = field(default_factory=dict)
    # (low, high) for each angle. Paths wrap around, and the coefficients must be periodic.
    periods: dict[str, tuple[float, float]] = field(default_factory=dict)
    # Of a model that was written, or fitted as it was written.
    equation: Equation | None = None
    # Of a model that was learned.
    fit: Fit | None = None
    # Any JSON that a file holds beside the model. No computation reads it.
    annotations: dict[str, Any] = field(default_factory=dict)

    @property
    def dimension(self) -> int:
        return len(self.variables)

    @property
    def notes(self) -> dict[str, Any]:
        return self.annotations | (self.fit.notes if self.fit else {})

    def with_fit(self, **changes: Any) -> "Dynamics":
        assert self.fit, "only a learned model has a fit"
        return replace(self, fit=replace(self.fit, **changes))

    @property
    def rivals(self) -> tuple["Dynamics", ...]:
        return self.fit.rivals if self.fit else ()

    @property
    def observation(self) -> Observation:
        """How the data behind a learned model were measured."""
        return (self.fit.observation if self.fit else None) or Observation(np.zeros(self.dimension))

    @property
    def observed(self) -> int:
        """How many of the variables were measured. The rest are hidden."""
        return len(self.observation.noise)

    @property
    def data(self) -> DataSummary | None:
        """Of a model that was fitted to a measured series."""
        return self.fit.data if self.fit else None

    @property
    def record_length(self) -> float:
        """The time that those data cover. It is infinite for any other model."""
        return self.data.increments * self.data.step if self.data else np.inf

    @property
    def stationary(self) -> bool:
        """False if the record behind the model does not establish an invariant law."""
        return self.fit is None or self.fit.stationary

    @property
    def chain_step(self) -> float | None:
        """The step of a model that stands for an Euler-Maruyama chain, and not for the SDE itself."""
        return self.step if self.fit is None or self.fit.chain else None

    @property
    def limits(self) -> tuple[Array, Array]:
        return limits_of(self.bounds, self.variables)

    @property
    def angles(self) -> tuple[tuple[int, float, float], ...]:
        """(variable, low, high) for each of `periods`."""
        return tuple((self.variables.index(name), low, high) for name, (low, high) in self.periods.items())

    @property
    def mirrors(self) -> Array:
        """The `limits` that reflect, with the others made infinite.

        Where the noise vanishes, as √x does at zero, reflection would add mass at every touch. There the
        overshoot is kept out of sight and repaid by the drift (the full truncation of Lord et al., 2010).
        """
        mirrors, typical = np.array(self.limits), np.diag(self.diffusion(self.start[None])[0])
        for side, k in np.argwhere(np.isfinite(mirrors)):
            edge = self.start[None].copy()
            edge[0, k], inward = mirrors[side, k], 1 - 2 * side
            if self.diffusion(edge)[0, k, k] < 1e-12 * typical[k] and inward * self.drift(edge)[0, k] > 0:
                mirrors[side, k] = -inward * np.inf
        return mirrors

    def diffusion(self, x: Array) -> Array:
        """σσᵀ, of shape `(n, d, d)`."""
        sigma = self.noise.sigma(x)
        return sigma @ sigma.transpose(0, 2, 1)

    def observables(self, expressions: Mapping[str, str] | None) -> Formulas | None:
        """The user's observables as a field."""
        if not (expressions := arguments.named("observables", expressions, '{"square": "x^2"}')):
            return None
        for name in expressions.keys() & set(self.variables):
            raise InputError(f"observables: {name!r} is already a variable. Choose another name.")
        with InputError.at("observables"):
            return self.formulas(list(expressions.values()))

    def formulas(self, texts: Sequence[str | float]) -> Formulas:
        """Expressions in the variables. They may use the parameters of a written drift."""
        parameters = self.drift.parameters if isinstance(self.drift, Formulas) else {}
        return Formulas(tuple(map(str, texts)), self.variables, parameters)

    def jacobian(self, x: Array, scale: Array | float = 1.0) -> Array:
        """∂bᵢ/∂xⱼ, of shape `(n, d, d)`, by central differences over 10⁻⁵ of `scale`, `(d,)` or `(n, d)`."""
        d, slopes = self.dimension, []
        # One call serves many states, since a written drift costs as much for one as for a thousand.
        both = np.stack(np.broadcast_arrays(x, 1e-5 * np.asarray(scale)), axis=1)
        for block in np.array_split(both, max(1, min(len(x), len(x) * d * d // 2**18))):
            states, sizes = block[:, 0, None, None], block[:, 1, None, None]
            values = self.drift.evaluate((states + sizes * np.stack([np.eye(d), -np.eye(d)])).reshape(-1, d))
            ahead, behind = values.reshape(-1, 2, d, d).swapaxes(0, 1)
            slopes.append((ahead - behind).mT / (2 * sizes[:, 0]))
        return np.concatenate(slopes)


def bounds_of(
    limits: Sequence[Array] | Array, variables: Sequence[str]
) -> dict[str, tuple[float | None, float | None]]:
    """The inverse of `limits_of`."""
    ends = zip(variables, *limits, strict=True)
    return checked_bounds({name: own for name, *own in ends if np.isfinite(own).any()}, variables)


def limits_of(bounds: Bounds, variables: Sequence[str]) -> tuple[Array, Array]:
    """The lower and upper bounds as arrays, infinite where there is none."""
    sides = np.array([bounds.get(name, (None, None)) for name in variables], dtype=float)
    lower, upper = np.where(np.isnan(sides), [-np.inf, np.inf], sides).T
    return lower, upper


def from_expressions(
    variables: Sequence[str],
    drift: Sequence[str | float],
    noise: Sequence[Sequence[str | float]],
    parameters: Mapping[str, float] | None = None,
    start: Sequence[float] | None = None,
    step: float | None = None,
    bounds: Bounds | None = None,
    periods: Bounds | None = None,
) -> Dynamics:
    """Check a written SDE and build it. `noise` is σ: d rows and m columns."""
    names = tuple(arguments.listed("variables", variables))
    parameters = {
        name: arguments.real(f"parameters: {name}", value)
        for name, value in arguments.named("parameters", parameters, '{"a": 1}').items()
    }
    _check_names(names, parameters)
    drift = arguments.listed("drift", drift)
    noise = [arguments.listed("each row of noise", row) for row in arguments.listed("noise", noise)]
    if start is not None:
        start = [arguments.real("each entry of start", x) for x in arguments.listed("start", start)]
    for place, given in ("drift", drift), ("noise", noise), ("start", names if start is None else start):
        if len(given) != len(names):
            raise InputError(f"{place} has {len(given)} entries for {len(names)} variable(s). Give one each.")
    widths = {len(row) for row in noise}
    if len(widths) > 1 or not 0 < min(widths) <= MAX_VARIABLES:
        raise InputError(f"noise has rows of length {sorted(widths)}. Give each one entry per noise source.")

    equation = Equation(tuple(map(str, drift)), tuple(tuple(map(str, row)) for row in noise), parameters)
    field, sigma = equation.fields(names)
    dynamics = Dynamics(
        names,
        field,
        _simplest(sigma),
        np.zeros(len(names)) if start is None else np.array(start),
        arguments.step(step),
        checked_bounds(bounds, names),
        periods=checked_periods(periods, names),
        equation=equation,
    )
    for name in dynamics.bounds.keys() & dynamics.periods.keys():
        raise InputError(f"{name!r} has both bounds and a period. An angle wraps around, so remove one.")
    if start is None:
        dynamics.start[:] = _default_start(dynamics)
    if not _is_regular(dynamics, dynamics.start):
        raise InputError(
            f"start: {dynamics.start.tolist()} is out of bounds, or the drift or noise is not finite there. "
            "Give a start at which they are defined."
        )
    return dynamics


def checked_bounds(
    bounds: Bounds | None, variables: Sequence[str], place: str = "bounds"
) -> dict[str, tuple[float | None, float | None]]:
    checked = {}
    for name, sides in arguments.named(place, bounds, '{"x": [0, 1]}').items():
        if name not in variables:
            raise InputError(f"{place}: unknown variable {name!r}. {suggest(name, variables)}")
        if len(sides := arguments.listed(f"{place} of {name}", sides)) != 2:
            raise InputError(f"{place}: give {name} as [lower, upper], with null or None for an open side.")
        lower, upper = (
            far if side is None else arguments.real(f"{place}: each end of {name}", side)
            for side, far in zip(sides, (-np.inf, np.inf), strict=True)
        )
        if not lower < upper:
            raise InputError(f"{place}: the lower end of {name} must be below its upper end.")
        checked[name] = (lower if lower > -np.inf else None), (upper if upper < np.inf else None)
    return checked


def checked_periods(periods: Bounds | None, variables: Sequence[str]) -> dict[str, tuple[float, float]]:
    checked = {}
    for name, (low, high) in checked_bounds(periods, variables, "periods").items():
        if low is None or high is None:
            raise InputError(f"periods: give both ends of {name}, as in [-3.14159265, 3.14159265].")
        arguments.positive(f"periods: the length of {name}", high - low)
        checked[name] = low, high
    return checked


def _check_names(variables: tuple[str, ...], parameters: Mapping[str, float]) -> None:
    if not 0 < len(variables) <= MAX_VARIABLES:
        raise InputError(f"variables has {len(variables)} names. Give 1 to {MAX_VARIABLES}.")
    names = [*variables, *parameters]
    for name in names:
        if not isinstance(name, str) or not NAME.fullmatch(name):
            raise InputError(f"{name!r} cannot name a variable or parameter. Use letters, digits and _.")
        if names.count(name) > 1:
            raise InputError(f"{name!r} names two variables or parameters. Rename one.")


def _simplest(noise: StateNoise) -> Noise:
    assert isinstance(noise.entries, Formulas)
    if any(expression.constant is None for expression in noise.entries.expressions):
        return noise
    return ConstantNoise(noise.sigma(np.zeros((1, noise.shape[0])))[0])


def _is_regular(dynamics: Dynamics, x: Array) -> bool:
    lower, upper = dynamics.limits
    with np.errstate(all="ignore"):
        values = x, dynamics.drift(x[None]), dynamics.noise.sigma(x[None])
    return all(np.isfinite(value).all() for value in values) and bool(((lower <= x) & (x <= upper)).all())


def _default_start(dynamics: Dynamics) -> Array:
    """The origin, unless a variable would be stuck there, as a population is, or is undefined there."""
    lower, upper = dynamics.limits
    margin = np.minimum(1, (upper - lower) / 2)
    candidates = [
        np.clip(np.full(dynamics.dimension, x), lower + margin, upper - margin) for x in (0, 0.5, 1)
    ]
    regular = [x for x in candidates if _is_regular(dynamics, x)] or candidates
    with np.errstate(all="ignore"):
        return max(regular, key=lambda x: np.count_nonzero(dynamics.noise.sigma(x[None]).any(axis=2)))
