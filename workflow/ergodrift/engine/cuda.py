"""Drives a kernel on an NVIDIA GPU, with a thread for each path, or for each few."""

import warnings
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from typing import Any

import numba
import numpy as np
from numba import cuda

from ergodrift.engine import lanes
from ergodrift.engine.linking import library, link
from ergodrift.engine.program import Program
from ergodrift.errors import InputError
from ergodrift.models.parts import Array

_THREADS_PER_BLOCK = 128
_PATHS_TO_FILL_A_CARD = 2**17
_CLEAR = """\
def kernel(array):
    for row in range(len(array)):
        store(array, row, columns_from(first_column()), 0.0)
"""


class CUDA:
    """Per-path arrays are `(row, path)`, so that neighbouring threads read neighbouring addresses."""

    blocks = 1
    work_per_call = 2**35
    chunk = 8

    def __init__(self, program: Program, paths: int) -> None:
        if not cuda.is_available():
            raise InputError("device: cuda found no NVIDIA GPU with a working driver here. Use cpu.")
        # Several paths in a thread share its loads of the weights and its loop counters.
        per_thread = (
            1 if paths < _PATHS_TO_FILL_A_CARD else 4 if program.live <= 8 else 2 if program.live <= 16 else 1
        )
        threads = min(paths, _THREADS_PER_BLOCK)
        self.shape = -(-paths // (threads * per_thread)), threads
        self.width = self.shape[0] * threads * per_thread
        with warnings.catch_warnings():  # A few paths are a fair request, even if they leave the card idle.
            warnings.filterwarnings("ignore", ".*Grid size")
            self.kernel, self._clear = (
                _compile(code, per_thread)[self.shape] for code in (program.source, _CLEAR)
            )
        self.scratch = self.zeros(program.scratch_rows)

    def zeros(self, rows: int) -> Any:
        array = cuda.device_array((rows, self.width))
        self._clear(array)
        return array

    def per_path(self, values: Array) -> Any:
        return self.shared(values)

    def shared(self, values: Any) -> Any:
        return cuda.to_device(np.ascontiguousarray(values))

    def fetch(self, array: Any) -> Array:
        return array.copy_to_host()

    def launch(self, per_path: Sequence[Any], first_path: int, *shared: Any) -> None:
        self.kernel(*per_path, np.uint64(first_path), *shared)


@cache
def _library(vectors: bool) -> dict[str, Any]:
    return library(cuda.jit(device=True), vectors)


@cache
def _compile(source: str, width: int) -> Any:
    def first_column() -> int:
        return cuda.grid(1) * width  # type: ignore[call-arg]

    names = _library(width > 1) | {"first_column": cuda.jit(device=True)(first_column)}
    if width > 1:
        names["columns_from"] = lanes.columns_of(width)
    return link(source, names, f"cuda {width} {version('numba-cuda')} {numba.__version__}", cuda.jit)
