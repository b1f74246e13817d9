"""Tries richer descriptions of a record while one could still gain, and keeps the most probable."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ergodrift.inference.measurements import Measurements
from ergodrift.learn.auto.descriptions.candidate import Candidate
from ergodrift.learn.auto.descriptions.entry import Entry, most_probable
from ergodrift.learn.auto.descriptions.family import HIDDEN, Description
from ergodrift.learn.auto.descriptions.scales import Scales
from ergodrift.learn.auto.descriptions.whiteness import Whiteness
from ergodrift.learn.auto.fitting.estimate import Estimate
from ergodrift.learn.auto.record.walls import blurred_walls

# The log-likelihood for each sample that the filter may lose at a true wall, or with true means.
_FAR_FROM_GAUSSIAN = 0.004
# It may lose this much wherever the drift is bent.
_BENT = 1.5e-4
# With more variables, hidden ones are tried only for memory that matters.
_FEW = 2
# Within this much evidence a description is a rival, and one without memory replaces one with it.
_TIE = 3.0
# Against white innovations a hidden variable needs very strong evidence (Kass and Raftery, 1995).
_DECISIVE = 5.0
_LONG_GAP = 12  # steps


class Leader(NamedTuple):
    """The best entry so far, with its closure error if its innovations are white."""

    entry: Entry
    whiteness: Whiteness
    closure_error: float

    @classmethod
    def of(cls, entry: Entry) -> "Leader":
        whiteness = entry.whiteness if entry.found else Whiteness(0.0, 1.0)
        return cls(entry, whiteness, entry.closure_error if whiteness.holds else 0.0)

    @property
    def margin(self) -> float:
        """What a needless hidden variable could gain."""
        return self.closure_error + _BENT * self.entry.rows * self.whiteness.holds

    def may_lose_to(self, other: Description) -> bool:
        count = self.entry.candidate.observed
        # At a wall even right innovations are not quite white.
        if count > _FEW or self.entry.candidate.plain.has_walls:
            return bool(self.whiteness.memory)
        if count > 1 or not self.whiteness.holds:
            return not self.whiteness.holds
        # A nonlinear drift can hide a forcing or correlated errors from the test, and errors can hide a mean.
        if other.has_hidden:
            return other.memory != "second-order" and not other.exposure
        return self.closure_error > _TIE / 2

    def loses_to(self, other: Entry) -> bool:
        own = self.entry.evidence
        is_new = other.description.has_hidden > self.entry.description.has_hidden and self.whiteness.holds
        if other.evidence > own + (self.margin + _DECISIVE) * is_new:
            return True
        return bool(self.whiteness.memory) and other.evidence > own - _TIE and other.whiteness.holds

    def has_rival(self, other: Entry, simplest: Entry) -> bool:
        """A forcing beside inertia is much the same model, and so is no rival."""
        own, new, lead = self.entry.description, other.description, other.evidence - self.entry.evidence
        if new.correlated_errors > own.correlated_errors or own.memory == "none" != new.memory:
            # A part that the data do not show at all loses only its prior odds.
            shown = other.log_likelihood > simplest.log_likelihood + self.margin + _TIE
            return shown and lead > self.margin - _TIE
        if new.exposure <= own.exposure or not other.found:
            return False
        # Where the noise varies, snapshots with less error can beat true means.
        return (
            other.closure_error > _TIE
            and -lead < _FAR_FROM_GAUSSIAN * other.rows
            and not other.whiteness.memory
        )


class Outcome(NamedTuple):
    winner: Entry
    whiteness: Whiteness
    rivals: list[Entry]  # Other descriptions that are nearly as probable.


def compete(plain: Estimate, stride: int) -> Outcome | None:
    """On every `stride`-th sample. None if no description has a likelihood."""
    steps = plain.steps
    record = Measurements.of(steps.record.kept(np.arange(len(steps.record)) % stride == 0))
    # Across a long gap a nonlinear prediction says little, and costs much.
    record = replace(
        record, waits=np.where(record.waits > _LONG_GAP * stride * steps.step, np.inf, record.waits)
    )
    scales = Scales.of(steps, plain.coefficients.drift_space.scale)
    scales = scales._replace(step=stride * scales.step)
    tried = most_probable([Candidate(own, plain, record, scales) for own in _tiers(plain, stride)[0]])
    if walled := _with_walls(tried[0]):
        tried, plain = [walled], walled.candidate.plain
    leader, tiers = Leader.of(tried[0]), _tiers(plain, stride)[1:]
    tiers = tiers or [_averaged(leader.entry, stride)]
    for tier in tiers:
        if candidates := [Candidate(own, plain, record, scales) for own in tier if leader.may_lose_to(own)]:
            white = leader.whiteness.holds and all(own.description.has_hidden for own in candidates)
            tried += (entries := most_probable(candidates, leader.entry if white else None))
            if entries and leader.loses_to(entries[0]):
                leader = Leader.of(entries[0])
                tiers.append(_averaged(leader.entry, stride))
    close = (own for own in sorted(tried, key=lambda own: own.evidence) if leader.has_rival(own, tried[0]))
    rivals = {(own.description.memory != "none", own.description.correlated_errors): own for own in close}
    others, whole = [own.pruned() for own in rivals.values()], leader.entry.with_doubtful_errors()
    best = leader.entry.pruned()
    if len(record) > best.most_rows:  # The rest may reach states that leave the drift so far open.
        best = best.improved(len(record), 3)
    return Outcome(best, leader.whiteness, others + whole) if best.found else None


def _averaged(entry: Entry, stride: int) -> list[Description]:
    """Means are tried with a hidden variable once that has won."""
    own = entry.description
    wanted = own.memory != "none" and not own.exposure and _may_be_averaged(entry.candidate.plain, stride)
    return [own._replace(exposure=1.0)] * wanted


def _with_walls(entry: Entry) -> Entry | None:
    """The same description with walls that its measurement errors blur, unless that fits far worse."""
    own, plain = entry.candidate, entry.candidate.plain
    if not (entry.found and plain.settings.open_bounds and own.description.memory == "none"):
        return None
    taken = np.isfinite(plain.settings.limits) | np.isfinite(own.measurement(entry.theta).limits)
    model, errors = own.model(entry.theta), own.measurement(entry.theta).noise
    walls = blurred_walls(plain.steps, errors, lambda x: np.linalg.diagonal(model.diffusion(x)), taken)
    if not (new := np.isfinite(walls)).any():
        return None
    limits, walls = (np.where(new, walls, old) for old in (plain.settings.limits, plain.settings.walls))
    settings = replace(plain.settings, limits=(limits[0], limits[1]), walls=walls)
    other = most_probable(
        [Candidate(own.description, replace(plain, settings=settings), own.record, own.rough)]
    )[0]
    return other if other.evidence > entry.evidence - _FAR_FROM_GAUSSIAN * entry.rows else None


def _tiers(plain: Estimate, stride: int) -> list[list[Description]]:
    """Those that the options allow, the simplest first. Each may have white errors as well."""
    options = plain.settings.options
    exposure = 0.0 if options.exposure == "auto" else options.exposure
    tiers = [[Description("none", exposure)], [Description("none", 1.0)] * _may_be_averaged(plain, stride)]
    # Samples that were thinned to get past a record's smoothness say little of velocities.
    kinds = HIDDEN[:1] if options.memory == "auto" and stride > 1 else HIDDEN
    hidden = [Description(own, exposure) for own in kinds if options.memory in ("auto", own)]
    if options.measurement_noise == options.memory == "auto" and not (exposure or plain.has_walls):
        hidden += [Description(correlated_errors=True)] * (plain.steps.dimension <= _FEW)
    return list(filter(None, [*tiers * (options.memory in ("auto", "none")), hidden]))


def _may_be_averaged(plain: Estimate, stride: int) -> bool:
    """Only neighbouring samples show an exposure."""
    return plain.settings.options.exposure == "auto" and stride == 1
