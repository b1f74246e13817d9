"""Drift and noise in turn, each weighted by the other, until neither changes."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ergodrift.learn.auto.fitting.coarse import COARSE, HOPELESS, TOO_COARSE, SimulatedBias, coarseness
from ergodrift.learn.auto.fitting.coefficients import Coefficients, pairs
from ergodrift.learn.auto.fitting.degenerate import degenerate
from ergodrift.learn.auto.fitting.labels import drift_likelihoods, noise_likelihoods
from ergodrift.learn.auto.forms.bounded import anchored, exponent_of, with_power_law
from ergodrift.learn.auto.forms.evidence import Likelihood, Mask
from ergodrift.learn.auto.forms.kernels import Kernels, catalogue
from ergodrift.learn.auto.forms.selection import FAMILIES, Choice, Power, Problem, choose
from ergodrift.learn.auto.forms.space import Space
from ergodrift.learn.auto.forms.symmetry import symmetrised
from ergodrift.learn.auto.forms.systems import choose_system
from ergodrift.learn.auto.options import Options
from ergodrift.learn.auto.record.steps import Steps
from ergodrift.models.observation import Saturation
from ergodrift.models.parts import Array

# By dimension: the highest order in one variable, and the most products of several.
_DRIFT_SIZES = {1: (64, 0), 2: (40, 91), 3: (32, 120), 4: (28, 126), 10: (20, 286), 20: (10, 231)}
_NOISE_SIZES = {1: (64, 0), 2: (20, 28), 4: (12, 35), 10: (6, 66), 20: (3, 21)}
_MOST_WITH_VARYING_CORRELATION = 4
_MOST_ROUNDS, _MOST_CORRECTED, _WARM_UP = 12, 6, 3
# The weights are right once a round changes the variances' shape by less than this.
_WEIGHTED = 0.3
# Even a random walk of n steps seems to relax, at a rate of up to this over n.
_CHANCE = 20.0
_VAGUE = 0.05  # A relative standard error.
# A round that changes the variances, or a corrected drift, by less than these shares is the last.
_SETTLED_NOISE, _SETTLED_DRIFT = 0.05, 0.01


@dataclass(frozen=True)
class Settings:
    options: Options
    limits: tuple[Array, Array]
    walls: Array  # The limits that reflect, with the others made infinite.
    error: Array | None  # The variance of the measurement noise, if the user gave it.
    seed: int
    stationary: bool
    open_bounds: bool  # Whether the data may show a bound that was not stated.
    saturation: Saturation

    def limits_of(self, steps: Steps) -> tuple[Array, Array]:
        """Hidden velocities have no bounds."""
        free = np.full(steps.positions, np.inf)
        return np.append(self.limits[0], -free), np.append(self.limits[1], free)


@dataclass(frozen=True)
class Estimate:
    steps: Steps
    settings: Settings
    coefficients: Coefficients
    kernels: tuple[list[Kernels], list[Kernels]]
    drift: list[Choice] = field(default_factory=list)
    noise: list[Choice] = field(default_factory=list)  # The variances, then the correlations.
    corrected: bool = False
    settled: bool = False
    # False while the weights are still far off, and the drift may have kinks that are not there.
    weighted: bool = True
    symmetry: Array | None = None

    @classmethod
    def first(cls, steps: Steps, settings: Settings) -> "Estimate":
        """One round, from no drift and constant noise. It is enough to tell what kind of record this is."""
        spaces = [_space(steps, settings, sizes) for sizes in (_DRIFT_SIZES, _NOISE_SIZES)]
        kernels = catalogue(spaces[0]), catalogue(spaces[1])
        estimate = cls(steps, settings, _without_drift(steps, *spaces), kernels)
        if estimate.has_walls:
            # A free drift would imitate whatever part of a wall's push the first guess leaves out.
            stiff = estimate.with_options(family="affine", diffusion="constant", sampling="fine")
            for _ in range(_WARM_UP):
                stiff = stiff.improved(steps.pilot(2**15))
            estimate = replace(stiff, settings=settings)
        return estimate.improved(steps.pilot())

    @cached_property
    def coarseness(self) -> float:
        return coarseness(self.coefficients, self.steps) if self.drift else 0.0

    @cached_property
    def degenerate(self) -> Mask:
        """The variables without noise. Their variances are the rule's error, and serve only as weights."""
        return degenerate(self.coefficients, self.steps)

    @property
    def is_coarse(self) -> bool:
        if not self.drift or self.steps.chain or self.steps.positions or self.steps.reach:
            return False
        sampling, chance = self.settings.options.sampling, _CHANCE * self.steps.stride / len(self.steps)
        if sampling != "auto":
            return sampling == "coarse"
        # Along a smooth path the rule's error is a sixth of the coarseness, not a twelfth of its square.
        limit = COARSE**2 / 2 if self.degenerate.any() else COARSE
        return (self.corrected and not self.has_walls) or self.coarseness > limit + chance

    @property
    def has_walls(self) -> bool:
        return bool(np.isfinite(self.settings.walls).any()) and not self.steps.positions

    @property
    def family(self) -> str:
        return max((choice.family for choice in self.drift), key=FAMILIES.index)

    @property
    def laws(self) -> dict[int, Power]:
        return {k: own.power for k, own in enumerate(self.noise) if own.power}

    @property
    def complexity(self) -> float:
        centre = 0 if self.symmetry is None else len(self.drift)
        return float(sum(own.complexity for own in self.drift + self.noise) + centre - self.degenerate.sum())

    @property
    def is_linear(self) -> bool:
        return self.family in ("constant", "affine") and self.coefficients.is_constant and not self.has_walls

    @property
    def has_closed_form(self) -> bool:
        """Whether coarse sampling is undone by a formula at the end, and not by simulation."""
        return self.is_coarse and self.is_linear and self.steps.times is None and not self.corrected

    @property
    def is_too_coarse(self) -> bool:
        """Whether the step leaves the model in doubt, even after the correction."""
        return not self.steps.chain and self.coarseness > (HOPELESS if self.has_closed_form else TOO_COARSE)

    @property
    def is_hopeless(self) -> bool:
        """Whether the drift is forgotten within a step. Correcting its bias would steepen it without end."""
        return self.coarseness > HOPELESS

    def outgrows(self, steps: Steps) -> bool:
        """Whether these steps are too few for some product of variables in a polynomial drift."""
        if self.family != "polynomial" or self.steps.positions:
            return False
        space, held = self.coefficients.drift_space, _space(steps, self.settings, _DRIFT_SIZES).basis.orders
        used = space.orders[space.sparse][np.any([own.polynomial.chosen for own in self.drift], axis=0)]
        return any(tuple(order) not in held for order in used.tolist() if np.count_nonzero(order) > 1)

    def finished(self) -> "Estimate":
        estimate, options, pilot = self, self.settings.options, self.steps.pilot()
        if options.diffusion == "auto" and self.bias() and not self.coefficients.is_constant:
            # Coarse steps make even constant noise seem to vary, and simulating with it may keep it so.
            steady = self.with_options(diffusion="constant")._settled(pilot)
            estimate = replace(steady, settings=self.settings, settled=False)
        estimate = estimate._settled(pilot)
        if len(pilot) < len(self.steps):
            estimate = estimate.improved(self.steps)
        if estimate.laws:
            return estimate.with_choices(anchored(estimate.drift, estimate.laws), estimate.noise)
        if options.family == "kernel" or options.diffusion == "state":
            return estimate
        choices, centre = symmetrised(
            estimate.drift + estimate.noise, count := len(estimate.drift), self.steps.positions
        )
        return replace(estimate.with_choices(choices[:count], choices[count:]), symmetry=centre)

    def with_options(self, **changes: str) -> "Estimate":
        options = self.settings.options.model_copy(update=changes)
        return replace(self, settings=replace(self.settings, options=options))

    def _settled(self, steps: Steps) -> "Estimate":
        """Variances that fit poorly can overshoot their own weights. Each swing back halves the pace."""
        estimate, guide, pace, last = self, self, 1.0, np.zeros(1)
        for done in range(1, _MOST_ROUNDS):
            if estimate.settled or (estimate.corrected and (estimate.is_hopeless or done >= _MOST_CORRECTED)):
                break
            estimate = guide.improved(steps)
            move = estimate._noise_change(guide)
            pace, last = pace / 2 if (move * last).sum() < -(last**2).sum() / 3 else pace, move
            variances = pace * estimate.coefficients.variances + (1 - pace) * guide.coefficients.variances
            guide = replace(estimate, coefficients=replace(estimate.coefficients, variances=variances))
        return estimate

    def improved(self, steps: Steps) -> "Estimate":
        """One more round."""
        before, options, bias = self.coefficients, self.settings.options, self.bias()
        rate = self.coarseness / steps.durations().mean() if steps.times is not None else 0.0
        simplest = "affine" if self.has_closed_form else "constant"
        families = {"auto": (simplest, "kernel"), "polynomial": (simplest, "polynomial")}.get(
            options.family, (options.family, options.family)
        )
        space, terms = before.drift_space, before.drift_space.terms(before.drift_space.centre)
        problems = [
            Problem(space, likelihood, self.kernels[0], families, steps.positions + k)
            for k, likelihood in enumerate(drift_likelihoods(before, steps, bias, rate))
        ]
        drift = choose_system(problems, terms)
        halfway = replace(self.with_choices(drift, self.noise), corrected=bias is not None)
        noise, error = halfway._noise(steps, bias and halfway.bias())
        after = halfway.with_choices(drift, noise, error)
        after = replace(after, weighted=bool(after._noise_change(self).std(axis=0).max() < _WEIGHTED))
        return replace(after, settled=after._is_close_to(self))

    def _noise(self, steps: Steps, bias: SimulatedBias | None) -> tuple[list[Choice], Array]:
        found, space = noise_likelihoods(self.coefficients, steps, bias), self.coefficients.noise_space
        families = {"auto": ("constant", "kernel"), "constant": ("constant",) * 2, "state": ("kernel",) * 2}[
            self.settings.options.diffusion
        ]
        varying = families[1] == "kernel" and steps.dimension <= _MOST_WITH_VARYING_CORRELATION
        problems = [
            Problem(
                space, own, self.kernels[1], ("constant",) * 2 if degenerate else _affordable(own, families)
            )
            for own, degenerate in zip(found.variances, self.degenerate, strict=True)
        ]
        for own, i, j in zip(found.correlations, *pairs(len(self.degenerate)), strict=True):
            shared = not (self.degenerate[i] or self.degenerate[j])
            kept, richest = replace(own, cross=own.cross * shared, size=0.3), FAMILIES[-(varying and shared)]
            problems.append(Problem(space, kept, self.kernels[1], ("constant", richest), offset=False))
        terms, given = space.terms(space.centre), self.settings.error
        error = given if given is not None and steps.noisy else found.error
        count, lower = len(found.variances), self.settings.limits[0]
        choices = [choose(own, terms) for own in problems[:count]] + choose_system(problems[count:], terms)
        if families == ("constant", "kernel") and not steps.positions:
            for k in np.flatnonzero(np.isfinite(lower) & ~self.degenerate):
                states = self.coefficients.sample
                slope = exponent_of(states[:, k] - lower[k], self.coefficients.level_at(states)[:, k])
                choices[k] = with_power_law(choices[k], int(k), float(lower[k]), slope)
        return choices, error

    def bias(self) -> SimulatedBias | None:
        ready = self.corrected or (self.weighted and not self.is_hopeless)
        coarse, own = self.is_coarse and ready and not self.has_closed_form, self.settings
        if not (coarse or self.has_walls):
            return None
        signal, length = self.coefficients.signal(), self.coarseness if coarse else None
        return SimulatedBias(signal, length, own.limits, own.walls, ~self.degenerate, own.seed)

    def with_choices(
        self, drift: list[Choice], noise: list[Choice], error: Array | None = None
    ) -> "Estimate":
        new = replace(self.coefficients, drift=np.column_stack([choice.weights for choice in drift]))
        if noise:
            weights = np.column_stack([choice.weights for choice in noise])
            new = replace(new, variances=weights[:, : len(drift)], correlations=weights[:, len(drift) :])
        new = new if error is None else replace(new, error=error)
        return replace(self, coefficients=new, drift=drift, noise=noise)

    def _noise_change(self, earlier: "Estimate") -> Array:
        """The log ratio of the variances at typical states."""
        new, old = (
            own.coefficients.level_at(self.coefficients.sample) * own.coefficients.typical
            for own in (self, earlier)
        )
        return np.log(new / old)

    def _is_close_to(self, earlier: "Estimate") -> bool:
        new, old = self.coefficients, earlier.coefficients
        weights = 1 + new.level_at(new.sample)
        if np.average(self._noise_change(earlier) ** 2, axis=0, weights=weights).max() > _SETTLED_NOISE**2:
            return False
        if not earlier.drift:
            return not (self.is_coarse or self.steps.noisy)
        drifts = new.drift_at(new.sample), old.drift_at(new.sample)
        change, size = (np.linalg.norm(values, axis=0) for values in (drifts[0] - drifts[1], drifts[0]))
        if self.corrected:
            return bool((change <= _SETTLED_DRIFT * size).all())
        return self.has_closed_form == earlier.has_closed_form and self.bias() is None


def _space(steps: Steps, settings: Settings, sizes: dict[int, tuple[int, int]]) -> Space:
    size = sizes[min(d for d in sizes if d >= steps.dimension)]
    return Space.around(steps, settings.limits_of(steps), *size, screened=sizes is _DRIFT_SIZES)


def _affordable(likelihood: Likelihood, families: tuple[str, str]) -> tuple[str, str]:
    """A variance whose very mean is uncertain gets only a slope: its weights would chase its shape."""
    vague = likelihood.size**2 * likelihood.gram[0, 0] < _VAGUE**-2
    return ("constant", "affine") if vague and families == ("constant", "kernel") else families


def _without_drift(steps: Steps, drift_space: Space, noise_space: Space) -> Coefficients:
    pilot = steps.pilot()
    moves, duration = (pilot.at(1) - pilot.at(0))[:, steps.driven], pilot.durations().mean()
    square, count = np.mean(moves**2, axis=0), moves.shape[1]
    shared = (
        np.mean(moves * (pilot.at(2) - pilot.at(1))[:, steps.driven], axis=0) if steps.lag else 0 * square
    )
    least = square / duration * (2 / np.sqrt(len(pilot)) if steps.noisy else 1e-9)
    variances = np.zeros((len(noise_space), count))
    variances[0] = np.maximum(square + 2 * shared, square / 2 * bool(steps.positions)) / duration
    variances[0] = np.maximum(variances[0], least)
    drift, correlations = (
        np.zeros((len(drift_space), count)),
        np.zeros((len(noise_space), len(pairs(count)[0]))),
    )
    error = np.maximum(-shared, 0) * steps.noisy
    return Coefficients(
        drift_space, noise_space, drift, variances, correlations, error, steps.sample(), least
    )
