"""What the past still says about a step once the present is known. In a Markov series, nothing."""

from dataclasses import dataclass

import numpy as np

from ergodrift.learn.auto.descriptions.whiteness import MEMORY_BANDS, MEMORY_SCORE, MEMORY_SIZE, Whiteness
from ergodrift.learn.auto.fitting.coefficients import Coefficients
from ergodrift.learn.auto.fitting.estimate import Estimate
from ergodrift.learn.auto.fitting.labels import without_trends
from ergodrift.models.parts import Array

# Measurement noise is easy to correct, so a far smaller one is worth it.
_NOISE_SCORE, _NOISE_SIZE = 3.3, 0.005
_SMOOTH = 0.3
# A fit errs by up to this multiple of the rule's error, and by this share of a drift that is no polynomial.
_SLIP, _MISFIT, _SLIGHT = 2.0, 0.01, 0.2


@dataclass(frozen=True)
class ResidualAutocovariance:
    """(band, variable): the covariance of a residual with the move 1, 2–3, 4–7, … steps before it."""

    sizes: Array  # Against σσᵀ times the step.
    scores: Array  # In standard errors.
    whiteness: Whiteness | None = None  # Only where the residuals are mostly noise.

    @classmethod
    def of(cls, estimate: Estimate) -> "ResidualAutocovariance":
        steps, now = estimate.steps.pilot(), estimate.coefficients
        stride, anchors = steps.stride, steps.rows - steps.lag * steps.stride
        starts = steps.edges[np.searchsorted(steps.edges, anchors, "right") - 1]
        bands = int(np.clip(np.log2(len(steps) / (50 * stride)), 1, MEMORY_BANDS))
        past = [
            steps.values[np.maximum(anchors - (2**k - 1) * stride, starts), steps.driven]
            for k in range(bands + 1)
        ]
        spread = np.sqrt(np.maximum(now.variances_at(steps.before()), now.typical / 10) * steps.durations())
        states = steps.values[anchors]
        residuals = now.residuals(steps)
        if estimate.has_walls and (bias := estimate.bias()):
            residuals -= bias(steps).mean
        columns = np.hstack([residuals, *(past[k] - past[k + 1] for k in range(bands))])
        columns = without_trends(now.drift_space, states, columns, now.drift_at(states))
        columns = columns.reshape(len(steps), bands + 1, -1) / spread[:, None]
        products = columns[:, :1] * columns[:, 1:]
        # Overlapping steps are summed in blocks, which are as good as independent.
        length = 1 if stride == 1 and not steps.lag else min(8 * stride, len(steps) // 8 + 1)
        sums = np.add.reduceat(products, np.arange(0, len(steps), length))
        scores = sums.sum(axis=0) / np.sqrt(len(sums) * sums.var(axis=0) + 1e-300)
        # Where the noise is weak or absent, the residuals are mostly the fit's own error. That depends on
        # the state, as the past does, and so has an autocovariance up to the product of their sizes.
        sizes, few = products.mean(axis=0), slice(None, None, len(steps) // 4096 + 1)
        if steps.positions:  # A hidden velocity is never without noise.
            return cls(sizes, scores)
        slip = _slip(now, states[few], steps.durations()[few]) / spread[few]
        if estimate.is_linear and steps.dimension == 1:  # The rule is then exact for some other rate.
            slip *= 0
        false = np.sqrt(np.mean(slip**2, axis=0) * np.mean(columns[few, 1:] ** 2, axis=0))
        whiteness = None
        # The fit's own error is smooth, and so cannot make successive residuals negatively correlated.
        noise = np.mean(slip**2, axis=0).max() < _SLIGHT**2 or scores[0].min() < -_NOISE_SCORE
        if stride == 1 and not steps.lag and noise and not estimate.degenerate.any():
            follows = np.diff(steps.rows, prepend=-2) == 1
            whiteness = Whiteness.of(columns[:, 0], follows, now.drift_space, states)
        return cls(sizes, np.where(np.abs(sizes) > false, scores, 0), whiteness)

    @property
    def is_white(self) -> bool:
        """Where the fit's own error hides the answer, only one variable is quick to take to the filter."""
        count = self.sizes.shape[1]
        clear = count > 1 if self.whiteness is None else self.whiteness.is_clear(count)
        return clear and not (self.memory or self.is_negative)

    @property
    def memory(self) -> float:
        """The largest autocovariance that counts, or zero."""
        counts = (np.abs(self.scores) > MEMORY_SCORE) & (np.abs(self.sizes) > MEMORY_SIZE)
        return float(np.abs(self.sizes[counts]).max(initial=0))

    @property
    def is_negative(self) -> bool:
        """Whether successive increments are negatively correlated, as under measurement noise."""
        return bool(((self.scores[0] < -_NOISE_SCORE) & (self.sizes[0] < -_NOISE_SIZE)).any())

    @property
    def smooth(self) -> bool:
        """Whether successive increments of every variable are positively correlated."""
        return bool(((self.scores[0] > MEMORY_SCORE) & (self.sizes[0] > _SMOOTH)).all())


def _slip(now: Coefficients, states: Array, durations: Array) -> Array:
    """How far a fitted step may be off without any noise. The rule's error is δ³/12 of the drift's d²/dt²."""
    drift = now.drift_at(states)
    ends = (states + h * now.drift_at(states + h / 2 * drift) for h in (durations / 4, -durations / 4))
    bend = 16 * sum(now.drift_at(end) - drift for end in ends)
    rule = without_trends(now.drift_space, states, bend * durations / 12, drift)
    return np.hypot(_SLIP * rule, _MISFIT * drift * durations)
