"""What the checks said of a fitted model."""

from collections.abc import Sequence

from ergodrift.models.parts import Part

GRADES = "good", "uncertain", "flawed", "not stationary"

USES = LAW, CORRELATIONS, EXTREMES = "the law", "the correlations", "the extremes"
# The uses that a failed check spoils, where those are not all three. Passage times rest on the other two.
_SPOILS = {
    **dict.fromkeys(("moments", "density"), (LAW, EXTREMES)),
    **dict.fromkeys(
        ("autocorrelation", "cross_correlation", "spectrum", "chapman_kolmogorov", "whiteness"),
        (CORRELATIONS, EXTREMES),
    ),
    **dict.fromkeys(("time_asymmetry", "volatility", "normality"), (EXTREMES,)),
    "fast_spectrum": (),
}


def spoiled_by(*checks: str) -> list[str]:
    return [use for use in USES if any(use in _SPOILS.get(check, USES) for check in checks)]


class Verdict(Part):
    grade: str
    headline: str
    findings: Sequence[str]
    # The names of the checks that failed.
    failed: Sequence[str] = ()

    @property
    def spoiled(self) -> list[str]:
        """Which of the law, the correlations and the extremes the failed checks put in doubt."""
        return spoiled_by(*self.failed)

    def __str__(self) -> str:
        return " ".join([self.headline, *self.findings])
