"""Each theory experiment as a study of its own, with its figure, at one size and at ten times that."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from features import row, usage, workflow

HEADER = ["Experiment", "Small", "Time, memory", "Large", "Time, memory"]


def _epsilons(count: int) -> dict[str, Any]:
    return {"epsilons": np.geomspace(1e-5, 0.1, count).tolist()}


def _up_to(samples: int) -> dict[str, Any]:
    return {"samples": [samples // 30, samples // 5, samples]}


# The unit, the small size, the settings for a size, and the replicates where they are cut from the default.
SIZES: dict[str, tuple[str, int, Callable[[int], dict[str, Any]], int | None]] = {
    "perturbation": ("values of ε", 3, _epsilons, None),
    "response": ("values of ε", 3, _epsilons, None),
    "one_step": ("values of ε", 3, _epsilons, None),
    "step_size": ("paths", 1024, lambda n: {"paths": n}, None),
    "counterexample": ("offsets", 3, lambda n: {"offsets": np.linspace(1, 5, n).tolist()}, None),
    "lost_law": ("samples", 100_000, _up_to, 8),
    "generalisation": ("samples", 100_000, _up_to, 4),
    "diffusion_error": ("samples", 100_000, _up_to, 20),
    "lipschitz": ("samples", 10_000, lambda n: {"samples": n}, 8),
    "norm_ball": ("replicates", 6, lambda n: {"replicates": n}, None),
    "settling": ("steps", 300_000, _up_to, 4),
    "coverage": ("correlation times", 150, lambda n: {"correlation_times": n}, 4),
}
_COMPILING = ("lost_law", "settling", "coverage")


def _study(folder: Path, name: str, size: int) -> tuple[Any, ...]:
    *_, settings, replicates = SIZES[name]
    block = settings(size) | ({"replicates": replicates} if replicates else {})
    return workflow(folder, {"experiments": {name: block}})


def rows() -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, (unit, small, _, replicates) in SIZES.items():
            title = f"`{name}`" + (f", {replicates} replicates" if replicates else "")
            yield row(
                title, unit, (small, 10 * small), partial(_study, folder, name), compiles=name in _COMPILING
            )
        fixed = workflow(folder, {"experiments": {"eigenvalues": {}}})
        yield ["`eigenvalues`", "It has one size.", usage(fixed), "", ""]
