"""Chooses what drives a kernel. Numba is imported only here, because many commands never simulate."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, TypeAlias

from ergodrift.engine.program import Program
from ergodrift.errors import InputError, suggest

if TYPE_CHECKING:
    from ergodrift.engine.cpu import CPU
    from ergodrift.engine.cuda import CUDA

Device: TypeAlias = "CPU | CUDA"


def check_device(name: str) -> None:
    """What can be known without the hardware, which a cluster's login node lacks."""
    if name not in ("cpu", "cuda"):
        raise InputError(f"device: unknown device {name!r}. {suggest(str(name), ('cpu', 'cuda'))}")
    if name == "cuda" and find_spec("numba_cuda") is None:
        raise InputError(
            'device: cuda needs the cuda extra. Install it with pip install ".[cuda]", or use cpu.'
        )


def open_device(name: str, program: Program, paths: int, threads: int | None) -> Device:
    check_device(name)
    if name == "cuda":
        from ergodrift.engine.cuda import CUDA

        return CUDA(program, paths)
    from ergodrift.engine.cpu import CPU

    return CPU(program, paths, threads)
