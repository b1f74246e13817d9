"""Turns an estimate into a model in the user's units, with its equations."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ergodrift.learn.auto.fitting.coefficients import Coefficients
from ergodrift.learn.auto.fitting.estimate import Estimate
from ergodrift.learn.auto.forms.space import Space
from ergodrift.learn.auto.record.steps import Steps
from ergodrift.learn.auto.result.continuous import continuous, diffusion_changes
from ergodrift.learn.auto.result.equations import Forms, printout
from ergodrift.learn.auto.result.varying_noise import varying_noise
from ergodrift.learn.printout import Printout
from ergodrift.learn.step import simulation_step
from ergodrift.learn.tails import Trust, guard
from ergodrift.models.dynamics import Dynamics, bounds_of
from ergodrift.models.noise import ConstantNoise, Noise
from ergodrift.models.parts import Array
from ergodrift.models.uncertainty import UncertainNoise


class Assembled(NamedTuple):
    model: Dynamics
    family: str
    printout: Printout
    scale: Array  # The spread of each variable.


def from_estimate(estimate: Estimate, observed: Sequence[str], from_moments: bool = False) -> Assembled:
    steps, limits = estimate.steps, estimate.settings.limits_of(estimate.steps)
    names, laws = (*observed, *hidden_names(observed, "v")[: steps.positions]), estimate.laws
    now, drift_factors, noise_factors = continuous(estimate, from_moments)
    noise = (
        _constant_noise(now, noise_factors, steps.positions)
        if now.is_constant
        else varying_noise(now, noise_factors, steps.positions, limits, laws)
    )
    smooth = [k for k, own in enumerate(estimate.noise) if own.family == "kernel"]
    forms = Forms(
        estimate.family, estimate.symmetry, len(observed), steps.periods, steps.positions, laws, smooth
    )
    return assembled(names, now, drift_factors, noise, noise_factors, forms, steps.values, steps, limits)


def assembled(
    names: tuple[str, ...],
    now: Coefficients,
    drift_factors: Array,
    noise: Noise,
    noise_factors: Array,
    forms: Forms,
    states: Array,
    steps: Steps,
    limits: Sequence[Array],
) -> Assembled:
    """The drift holds among `states`, and is guarded beyond them."""
    space, padding = now.drift_space, (forms.positions, 0)
    weights = np.hstack([_velocities(space, forms.positions), now.drift])
    forms = forms._replace(family="affine") if forms.family == "constant" else forms
    # A study's chain keeps its step, which a polynomial would outrun.
    continued = forms.family == "polynomial" and not steps.chain
    value = space.affine(weights) if forms.family == "affine" else space.field(weights, continued)
    ends, reach = np.array([space.basis.lower, space.basis.upper]), np.array(limits)
    seen = np.where(np.isfinite(reach), reach, [states.min(axis=0), states.max(axis=0)])
    drift_factors = np.pad(drift_factors, ((0, 0), (0, 0), padding))
    # Where the noise fades fast at a bound, the least outward push there would trap every path.
    for k, law in ((k, law) for k, law in forms.laws.items() if law.exponent > 1):
        keep = space.vanishing(k, law.bound)
        if np.allclose(keep @ weights[:, k], weights[:, k], 0, 1e-8 * np.abs(weights[:, k]).max()):
            drift_factors[..., k] = drift_factors[..., k] @ keep.T
        else:
            reach[0, k] = np.quantile(states[:, k], 0.002)
    # In the basis' margin a factor can outweigh the drift, and would dig a well there that no fit could keep.
    inner, narrowing = space.narrowed(seen)
    drift = inner.uncertain(value, narrowing @ drift_factors)
    circles = tuple((int(k), ends[0, k], ends[1, k]) for k in np.flatnonzero(forms.periods))
    some, times = states[:: 1 + states.size // 2**21], (steps.step * steps.stride, steps.step * len(steps))
    trust = Trust(np.clip(ends, *reach), reach if continued or drift.is_affine else None, noise)
    guarded = guard(drift, np.pad(now.diffusion, padding), some, times, circles, trust=trust)
    white = (now.sample - space.centre) / space.scale
    model = Dynamics(names, guarded, noise, np.clip(now.sample[(white**2).sum(axis=1).argmin()], *limits))
    step = steps.step if steps.chain else simulation_step(model, now.sample, steps.step)
    return Assembled(
        replace(model, step=step, bounds=bounds_of(limits, names)),
        forms.family,
        printout(model, now, noise_factors, forms),
        space.scale,
    )


def hidden_names(observed: Sequence[str], prefix: str) -> list[str]:
    while any(f"{prefix}_{name}" in observed for name in observed):
        prefix += "_"
    return [f"{prefix}_{name}" for name in observed]


def _velocities(space: Space, positions: int) -> Array:
    """The weights of the positions' drifts, which are the velocities."""
    terms, orders = space.terms(space.centre), space.orders[space.sparse]
    linear = [np.flatnonzero((orders == unit).all(axis=1))[0] for unit in np.eye(2 * positions)[positions:]]
    own = slice(positions, 2 * positions)
    return terms[:, :1] * space.centre[own] + terms[:, linear] * space.scale[own]


def _constant_noise(now: Coefficients, changes: Array, positions: int) -> Noise:
    padding, diffusive = (positions, 0), np.abs(now.variances).max(axis=0) > 0
    both = np.outer(diffusive, diffusive)
    root = np.pad(ConstantNoise.from_diffusion(now.diffusion * both).matrix, padding)
    return UncertainNoise(root, np.pad(diffusion_changes(now, changes) * both, ((0, 0), padding, padding)))
