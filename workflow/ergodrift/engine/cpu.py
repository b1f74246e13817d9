"""Drives a kernel over blocks of paths, one SIMD vector wide, on a pool of threads."""

import math
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core.registry import cpu_target
from numba.extending import intrinsic, register_jitable

from ergodrift.engine import lanes
from ergodrift.engine.layouts import SPREAD, Layout
from ergodrift.engine.linking import library, link
from ergodrift.engine.program import Program
from ergodrift.models.parts import Array

# Step code allocates nothing, so reference counting is off.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


class CPU:
    """Per-path arrays are `(block, row, width)`, so that each block is contiguous."""

    # Path-steps per call: short enough to show progress and to stop on Ctrl-C.
    work_per_call = 2**25
    # Records between two additions to the sums: few enough to be still in the cache.
    chunk = 64

    def __init__(self, program: Program, paths: int, threads: int | None) -> None:
        # Several registers per value hide the latency of arithmetic, as long as the state still fits in them.
        register, alone = _doubles_per_register(), program.layout is Layout.ALONE
        self.width = 1 if alone else register * (1 if paths <= register else 4 if program.live <= 6 else 2)
        self.blocks = -(-paths // self.width)
        self.threads = min(self.blocks, threads or _cores())
        self.kernel = _compile(program.source, self.width)
        self.scratch = _aligned_zeros(self.blocks, program.scratch_rows, SPREAD if alone else self.width)

    def zeros(self, rows: int) -> Array:
        return _aligned_zeros(self.blocks, rows, self.width)

    def per_path(self, values: Array) -> Array:
        array = self.zeros(len(values))
        array[:] = values.reshape(len(values), self.blocks, self.width).transpose(1, 0, 2)
        return array

    def shared(self, values: Any) -> Any:
        array = _aligned_zeros(len(values), dtype=values.dtype)
        array[:] = values
        return array

    def fetch(self, array: Array) -> Array:
        """A copy, as `(row, path)`."""
        return array.transpose(1, 0, 2).copy().reshape(array.shape[1], -1)

    def launch(self, per_path: Sequence[Array], first_path: int, *shared: Any) -> None:
        def run(thread: int) -> None:
            for block in range(thread, self.blocks, self.threads):
                self.kernel(
                    *(a[block] for a in per_path), np.uint64(first_path + block * self.width), *shared
                )

        if self.threads == 1:
            run(0)
        else:
            with ThreadPoolExecutor(self.threads) as pool:
                list(pool.map(run, range(self.threads)))


def _aligned_zeros(*shape: int, dtype: Any = np.float64) -> Any:
    """A vector that straddles two cache lines costs two loads."""
    spare = np.zeros((size := math.prod(shape)) + 64, dtype)
    return spare[-spare.ctypes.data % 64 // spare.itemsize :][:size].reshape(shape)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _processor() -> str:
    return str(cpu_target.target_context.codegen().magic_tuple())


def _doubles_per_register() -> int:
    return 8 if "+avx512f" in _processor() else 4 if "+avx" in _processor() else 2


@cache
def _library() -> dict[str, Any]:
    inlined: dict[str, Any] = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}
    # `njit` would compile a function again for each literal argument.
    return library(register_jitable(**inlined), vectors=True)


@cache
def _compile(source: str, width: int) -> Any:
    names = _library() | {"columns_from": lanes.columns_of(width), "spread_from": lanes.columns_of(SPREAD)}
    names |= {"first_column": _first_column, "seldom": _seldom}
    target = f"{_processor()} {width} {numba.__version__}"
    return link(source, names, target, numba.njit(nogil=True, **_OPTIONS))


@intrinsic
def _first_column(typing_context: Any) -> Any:
    """Zero, as each call has a block's arrays to itself. This also aligns the calling kernel's stack."""

    def emit(context: Any, builder: Any, given: Any, values: Any) -> Any:
        # Otherwise each register that is spilled straddles two cache lines, in most processes.
        builder.function.attributes.alignstack = 64
        builder.function.attributes.add("nounwind")  # llvmlite prints no alignment without an attribute.
        return context.get_constant(numba.int64, 0)

    return numba.int64(), emit


@intrinsic
def _seldom(typing_context: Any, condition: Any) -> Any:
    def emit(context: Any, builder: Any, given: Any, values: Any) -> Any:
        flag = values[0].type
        expect = builder.module.declare_intrinsic("llvm.expect.i1", fnty=ir.FunctionType(flag, [flag, flag]))
        return builder.call(expect, [values[0], flag(0)])

    return condition(condition), emit
