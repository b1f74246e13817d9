"""What the checks said of a fitted model."""

from collections.abc import Sequence

from ergodrift.models.parts import Part

GRADES = "good", "uncertain", "flawed", "not stationary"


class Verdict(Part):
    grade: str
    headline: str
    findings: Sequence[str]
    # The names of the checks that failed.
    failed: Sequence[str] = ()

    def __str__(self) -> str:
        return " ".join([self.headline, *self.findings])
