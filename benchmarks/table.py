"""A row of the speed table, and the measurement of whole processes."""

import os
import subprocess
import sys
from typing import Any, NamedTuple


class Row(NamedTuple):
    work: str
    ours: str
    other: str
    ratio: float
    target: float | None = None
    at_most: bool = False

    def cells(self) -> list[str]:
        target = ""
        if self.target is not None:
            met = self.ratio <= self.target if self.at_most else self.ratio >= self.target
            target = f"{'≤' if self.at_most else '≥'} {self.target:g}{'' if met else ', **missed**'}"
        return [self.work, self.ours, self.other, f"{self.ratio:.3g}", target]


def require_agreement(name: str, theirs: float, ours: float, tolerance: float) -> None:
    if not abs(theirs - ours) <= tolerance:
        raise SystemExit(f"{name} gives {theirs}, and ergodrift {ours}, beyond the tolerance {tolerance}.")


class Usage(NamedTuple):
    seconds: float
    megabytes: float
    output: str


# A process inherits its parent's peak memory, so a small one stands in between.
_WATCH = """
import resource, subprocess, sys
status = subprocess.call([sys.executable, *sys.argv[1:]])
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(f"\\n{usage.ru_utime + usage.ru_stime} {usage.ru_maxrss / 1024}", end="")
sys.exit(status)
"""


def python(*arguments: Any, **environment: str) -> Usage:
    """The CPU time and peak memory of a Python process, with its children."""
    command = [sys.executable, "-c", _WATCH, *map(str, arguments)]
    run = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=False)
    if run.returncode:
        raise SystemExit(f"{arguments} failed:\n{run.stdout}{run.stderr}")
    output, _, usage = run.stdout.rpartition("\n")
    return Usage(*map(float, usage.split()), output)
