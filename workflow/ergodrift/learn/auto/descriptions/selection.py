"""The forms of a candidate's functions, chosen from one pass of the filter.

A pass gives a Gaussian likelihood of all weights. With the other parameters integrated out, that of each
function goes to the same search for a form as the regression's does.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ergodrift.inference.likelihood import Evaluation
from ergodrift.learn.auto.descriptions.candidate import Candidate
from ergodrift.learn.auto.forms.bounded import anchored, with_power_law
from ergodrift.learn.auto.forms.evidence import Likelihood, Mask
from ergodrift.learn.auto.forms.selection import Choice, Power, Problem, choose
from ergodrift.learn.auto.forms.space import Space
from ergodrift.learn.auto.forms.symmetry import symmetrised
from ergodrift.learn.auto.forms.systems import choose_system
from ergodrift.models.parts import Array

# A variance gets a shape from this many standard errors.
_RESOLVED = 8.0
_LONGEST_LOG_STEP = 0.7


@dataclass(frozen=True)
class Selection:
    """The forms that the Gaussian likelihood at θ gives, and where they lead."""

    candidate: Candidate
    theta: Array
    gram: Array
    score: Array
    centre: Array  # The prior's mean, and the value of each parameter that is held.
    held: Mask
    shaped: np.ndarray
    choices: list[Choice]
    symmetry: Array | None = None

    @classmethod
    def at(
        cls, candidate: Candidate, theta: Array, found: Evaluation, before: "Selection | None"
    ) -> "Selection":
        gram, score = _tempered(candidate, theta, found)
        # What a search has taken to its least value stays there, or the rest would make up for going lower.
        least = theta < candidate.lower + 1e-9 * candidate.width
        theta, held = np.where(least, candidate.lower, theta), candidate.is_shape | candidate.absent | least
        step = cls(
            candidate, theta, gram, score, np.where(held, theta, candidate.mean), held, np.zeros(0, int), []
        )
        return step._with_variances(before)._with_forms(before)

    @cached_property
    def distance(self) -> float:
        move = self.moved() - self.theta
        return float(move @ self.gram @ move)

    @cached_property
    def places(self) -> list[slice]:
        own = self.candidate
        return [*own.functions("drift"), *(own.functions("shape")[k] for k in self.shaped)]

    @property
    def is_linear(self) -> bool:
        d = self.candidate.observed
        return all(own.family in ("constant", "affine")[: 1 + (k < d)] for k, own in enumerate(self.choices))

    @property
    def laws(self) -> dict[int, Power]:
        variances = zip(self.shaped.tolist(), self.choices[self.candidate.observed :], strict=True)
        return {k: own.power for k, own in variances if own.power}

    @property
    def nuisance(self) -> Mask:
        free = ~self.held
        for place in self.places:
            free[place] = False
        return free

    def moved(self) -> Array:
        """The chosen functions, and the most probable other parameters beside them."""
        own, target, free = self.candidate, np.where(self.held, self.centre, self.theta), self.nuisance
        for place, choice in zip(self.places, self.choices, strict=True):
            target[place] = choice.weights
        pull = self.score - self.gram @ (target - self.theta) + (own.mean - self.theta) / own.width**2
        root = self.conditional_root()
        target[free] += root @ (pull[free] @ root)
        reach = np.abs(target - self.theta)[own.is_logarithm].max(initial=0)
        moved = self.theta + (target - self.theta) / max(reach / _LONGEST_LOG_STEP, 1)
        return np.maximum(moved, own.lower)

    def conditional_root(self) -> Array:
        free = self.nuisance
        own = Likelihood(self.gram[np.ix_(free, free)], np.zeros(free.sum()), 1.0)
        return own.posterior(np.diag(self.candidate.width[free]))[1]

    def joined(self, factors: list[Array]) -> Array:
        """A factor of the prior covariance of θ, from those of the functions."""
        columns = []
        for place, factor in zip(self.places, factors, strict=True):
            columns.append(np.zeros((len(self.theta), factor.shape[1])))
            columns[-1][place] = factor
        return np.hstack([*columns, np.diag(self.candidate.width)[:, self.nuisance]])

    def _about(self, centre: Array) -> Likelihood:
        return Likelihood(self.gram, self.score + self.gram @ (self.theta - centre), 1.0)

    def _priors(self, before: "Selection | None") -> list[Array]:
        """Each function's as last chosen, or else the broad one."""
        known = dict(zip((own.start for own in before.places), before.choices, strict=True)) if before else {}
        broad = np.where(self.candidate.is_shape & (self.candidate.mean == 1), 1, self.candidate.width)
        return [
            best_prior(known[own.start]) if own.start in known else np.diag(broad[own]) for own in self.places
        ]

    def _with_variances(self, before: "Selection | None") -> "Selection":
        """A variance that the data resolve well gets a shape, in place of its size."""
        own = self.candidate
        sizes, shapes = np.arange(own.size)[own.places["size"]], own.functions("shape")
        if before:
            shaped = before.shaped
        else:
            spreads = np.linalg.norm(
                self._about(self.centre).posterior(self.joined(self._priors(None)))[1], axis=1
            )
            varies = own.plain.settings.options.diffusion != "constant" and len(own.noise_space) > 1
            shaped = np.flatnonzero(varies & ~own.absent[sizes] & (self.theta > _RESOLVED * spreads)[sizes])
        held, centre = self.held.copy(), self.centre.copy()
        for k, (size, shape) in enumerate(zip(sizes, shapes, strict=True)):
            if k in shaped:
                held[size], centre[size], held[shape], centre[shape] = True, self.theta[size], False, 0
            else:
                centre[shape] = own.mean[shape]
        return replace(self, held=held, centre=centre, shaped=shaped)

    def _with_forms(self, before: "Selection | None") -> "Selection":
        own, d, options = self.candidate, self.candidate.observed, self.candidate.plain.settings.options
        whole, priors = self._about(self.centre), self._priors(before)
        # A free drift would imitate the push of a wall.
        drifts = {"auto": "polynomial" if own.plain.has_walls else "kernel"}.get(
            options.family, options.family
        )
        inertial = own.description.memory == "second-order"

        def problem(k: int) -> Problem:
            place, space = self.places[k], own.drift_space if k < d else own.noise_space
            rest = whole.given(
                self.joined([prior[:, : prior.shape[1] * (j != k)] for j, prior in enumerate(priors)])
            )[0]
            table = space.table(own.states[:, : len(space.centre)])
            metric, weights = table @ table.T / table.shape[1], self.theta[place]
            size = max(
                np.sqrt(weights @ metric @ weights),
                np.sqrt(10 / max(self.gram[place.start, place.start], 1e-300)),
            )
            likelihood = Likelihood(rest.gram[place, place], rest.cross[place], float(size))
            if k >= d:
                return Problem(
                    space,
                    likelihood,
                    [],
                    ("affine" if options.diffusion == "state" else "constant", "polynomial"),
                    metric=metric,
                )
            simplest = options.family if options.family in ("affine", "kernel") else "constant"
            return Problem(
                space, likelihood, own.kernels, (simplest, drifts), k + d * inertial, metric=metric
            )

        choices = choose_system([problem(k) for k in range(d)], _terms(own.drift_space))
        priors[:d] = map(best_prior, choices)
        choices += [choose(problem(k), _terms(own.noise_space)) for k in range(d, len(self.places))]
        if not inertial and options.diffusion == "auto":
            for place, k in enumerate(self.shaped, d):
                if np.isfinite(bound := own.possible_bounds(self.theta)[k]):
                    choices[place] = with_power_law(choices[place], int(k), float(bound), None)
        if laws := replace(self, choices=choices).laws:
            return replace(self, choices=anchored(choices[:d], laws) + choices[d:])
        if options.family == "kernel":
            return replace(self, choices=choices)
        choices, symmetry = symmetrised(choices, d, d * inertial)
        return replace(self, choices=choices, symmetry=symmetry)


def _terms(space: Space) -> Array:
    return space.terms(space.centre)


def best_prior(choice: Choice) -> Array:
    """That of the form that was chosen. The centre of a symmetric one is free."""
    best = (
        choice.averaged[0] if choice.family != "kernel" else max(choice.averaged, key=lambda own: own.score)
    )
    return best.factor if best.loose is None else np.hstack([best.factor, 10 * best.loose])


def _tempered(candidate: Candidate, theta: Array, found: Evaluation) -> tuple[Array, Array]:
    """The information and score, lowered where the scores scatter more than a Gaussian model's would."""
    ratios = np.diag(found.variability) / np.maximum(np.diag(found.information), 1e-300)
    for place in *candidate.functions("drift"), *candidate.functions("shape"):
        weights = theta[place]
        # No error below a thousandth of a function is worth a term: the filter is no better.
        signal = weights @ found.information[place, place] @ weights
        ratios[place] = max(ratios[place][:4].mean(), 1) * (1 + 1e-6 * signal)
    shares = 1 / np.maximum(ratios, 1)
    return found.information * np.sqrt(np.outer(shares, shares)), found.score * shares
