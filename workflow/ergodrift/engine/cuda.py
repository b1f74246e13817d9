"""Drives a kernel on an NVIDIA GPU, with one thread for each path."""

import warnings
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from typing import Any

import numba
import numpy as np
from numba import cuda

from ergodrift.engine.linking import library, link
from ergodrift.errors import InputError
from ergodrift.models.parts import Array

_THREADS_PER_BLOCK = 128
_CLEAR = """\
def kernel(array):
    for row in range(len(array)):
        store(array, row, columns(), 0.0)
"""


class CUDA:
    """Per-path arrays are `(row, path)`, so that neighbouring threads read neighbouring addresses."""

    blocks = 1
    work_per_call = 2**33

    def __init__(self, source: str, paths: int) -> None:
        if not cuda.is_available():
            raise InputError("device: cuda found no NVIDIA GPU with a working driver here. Use cpu.")
        threads = min(paths, _THREADS_PER_BLOCK)
        self.width = -(-paths // threads) * threads
        self.shape = self.width // threads, threads
        with warnings.catch_warnings():  # A few paths are a fair request, even if they leave the card idle.
            warnings.filterwarnings("ignore", ".*Grid size")
            self.kernel, self._clear = (_compile(code)[self.shape] for code in (source, _CLEAR))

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


def _columns() -> Any:
    return np.uint64(cuda.grid(1))


@cache
def _library() -> dict[str, Any]:
    on_device = cuda.jit(device=True)
    return library(on_device, {"columns": on_device(_columns)})


@cache
def _compile(source: str) -> Any:
    kernel, on_disk = link(source, _library(), f"cuda {version('numba-cuda')} {numba.__version__}")
    return cuda.jit(cache=on_disk)(kernel)
