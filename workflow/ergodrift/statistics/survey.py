"""A pilot run that finds a model's scales, from which every default of a long run follows."""

from dataclasses import dataclass

import numpy as np

from ergodrift.engine.ensemble import Ensemble, Seed
from ergodrift.engine.tables import tabulated
from ergodrift.errors import ComputationError, DivergenceError, NoInvariantLawError
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array, Field

_PATHS, _RECORDS, _LAGS = 32, 1024, 64
# Long enough to see wells that are left once in a million steps, at a cost of milliseconds.
_FIRST_SPACING = 256
_MAX_WORK = 2**18
_FADED = 0.1


@dataclass(frozen=True)
class Survey:
    """Scales of the channels: the variables, then any observables."""

    states: Array  # (sample, channel), nearly independent draws from the invariant law
    correlation_times: Array  # (channel,)
    burn_in: float

    @property
    def correlation_time(self) -> float:
        return float(self.correlation_times.max())


def survey(dynamics: Dynamics, step: float, seed: Seed = 0, observables: Field | None = None) -> Survey:
    """Lengthen a run until it is long against every correlation time, then look at ever finer scales."""
    ensemble = Ensemble([tabulated(dynamics)], step, _PATHS, seed, observables=observables, threads=1)
    spacing, trail = _FIRST_SPACING, []
    while True:
        began = ensemble.steps_taken
        window = ensemble.record(_RECORDS, (spacing, spacing))
        if not np.isfinite(window).all():
            raise ComputationError("an observable is not finite where the paths go. Check its formula.")
        trail.append((began + spacing * np.arange(_RECORDS), window.mean(axis=0)))
        # The first half holds whatever is left of the transient.
        window = window[:, _RECORDS // 2 :]
        if (fading := _fading_lags(window)).max() <= _LAGS / 4:
            break
        if (spacing := 4 * spacing) * ensemble.cost > _MAX_WORK * 4:
            raise NoInvariantLawError(
                f"the paths had not settled by time {ensemble.steps_taken * step:.3g}. Either there is no "
                "invariant law (the drift does not confine, or the noise does not mix), or the step "
                f"{step:g} is far too short for the slowest motion."
            )
    states = window[:, ::2].reshape(-1, ensemble.channels)
    steps = fading * spacing
    while spacing > 1 and (coarse := steps < 4 * spacing).any():
        spacing //= 4
        steps = np.where(coarse, _fading_lags(ensemble.record(_RECORDS, (spacing, spacing))) * spacing, steps)
    times = np.maximum(steps / -np.log(_FADED), 1) * step
    clock, means = map(np.concatenate, zip(*trail, strict=True))
    near = (np.abs(means - states.mean(axis=0)) <= states.std(axis=0) + 1e-9 * np.abs(means)).all(axis=1)
    return Survey(states, times, float((clock[near.argmax()] + _FIRST_SPACING) * step + 10 * times.max()))


def sampling_stride(correlation_time: float, step: float) -> int:
    """Steps between samples that are nearly independent, as the paper assumes. The cap bounds the cost."""
    return int(np.clip(correlation_time / step / 2, 1, 64))


def correlation_time(segment: Array, step: float) -> float:
    """The slowest time constant of the autocorrelation's envelope, for a record `(time, variable)`."""
    lags = min(len(segment) // 10 + 2, 1024)
    return float(_fading_lags(segment[None, : 2**20], lags).max() / -np.log(_FADED) * step)


def _fading_lags(window: Array, lags: int = _LAGS) -> Array:
    """The lag after which each channel's autocorrelation stays faded."""
    length, centred = window.shape[1], window - window.mean(axis=(0, 1))
    power = (np.abs(np.fft.rfft(centred, length + lags, axis=1)) ** 2).mean(axis=0)
    covariance = (
        np.fft.irfft(power, length + lags, axis=0)[:lags] / np.arange(length, length - lags, -1)[:, None]
    )
    varies = np.ptp(window, axis=(0, 1)) > 1e-12 * np.abs(window).max(axis=(0, 1)) + 1e-150
    size = np.abs(covariance) / np.where(varies, covariance[0], np.inf)
    last = ((size > _FADED) * np.arange(lags)[:, None]).max(axis=0)
    above, below = (size[np.minimum(last + k, lags - 1), np.arange(len(last))] for k in (0, 1))
    return last + np.clip((above - _FADED) / np.maximum(above - below, 1e-12), 0, 1)


def choose_step(dynamics: Dynamics, seed: Seed = 0, observables: Field | None = None) -> tuple[float, Survey]:
    """A round step at which the chain's bias is a few per cent, and the survey at that step."""
    around = np.clip(dynamics.start + np.linspace(-1e-3, 1e-3, 2)[:, None], *dynamics.limits)
    rate = np.abs(_eigenvalues(dynamics, around, 1.0)).max()
    step = _round_down(dynamics.step or 0.1 / (rate or 1.0))
    for attempts_left in range(11, -1, -1):
        try:
            found = survey(dynamics, step, seed, observables)
        except DivergenceError:
            if attempts_left < 6:
                raise
            step = _round_down(step / 10)
            continue
        safe = _safe_step(dynamics, found)
        if safe / 5 <= step <= safe * 1.5 or not np.isfinite(safe) or not attempts_left:
            break
        step = _round_down(safe)
    return step, found


def _safe_step(dynamics: Dynamics, found: Survey) -> float:
    states = found.states[:: len(found.states) // 128, : dynamics.dimension]
    spread = np.where(states.std(axis=0) > 0, states.std(axis=0), 1)
    values = _eigenvalues(dynamics, states, spread)
    rate, frequency = (np.sqrt((np.abs(v).max(axis=1) ** 2).mean()) for v in (values, values.imag))
    rate = max(rate, (np.diag(dynamics.diffusion(states).mean(axis=0)) / spread**2).max() / 2)
    # Each step feeds an oscillation with energy at the rate δω², which the damping has to outweigh.
    pumping = min(frequency**2 * found.correlation_time, 50 * rate)
    return 0.1 / max(rate, pumping) if rate else np.inf


def _eigenvalues(dynamics: Dynamics, states: Array, scale: Array | float) -> Array:
    with np.errstate(all="ignore"):
        return np.linalg.eigvals(np.nan_to_num(dynamics.jacobian(states, scale), posinf=0, neginf=0))


def _round_down(value: float) -> float:
    """To 1, 2 or 5 times a power of ten, so that round lags are whole numbers of steps."""
    decade = 10.0 ** np.floor(np.log10(value * 1.000001))
    return float(decade * max(m for m in (1, 2, 5) if m * decade <= value * 1.000001))
