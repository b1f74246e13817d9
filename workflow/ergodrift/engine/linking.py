"""Compiles a kernel's source, with the step code that it calls, for one kind of device."""

import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from ergodrift.engine import accumulators, elementary, moments, primitives, random
from ergodrift.engine.kernel_cache import cached, kernel_folder

Compiler = Callable[[Callable[..., Any]], Any]


def library(compile_function: Compiler, vectors: bool) -> dict[str, Any]:
    """The shared step code, compiled to call itself. With `vectors`, the primitives are left to `lanes`."""
    names: dict[str, Any] = {"__name__": __name__, **primitives.LIBM}
    for module in primitives, elementary, random, accumulators, moments:
        for name, value in vars(module).items():
            defined_here = isinstance(value, FunctionType) and value.__module__ == module.__name__
            if defined_here and not (vectors and module is primitives and name not in ("item", "seldom")):
                names[name] = compile_function(FunctionType(value.__code__, names))
            else:
                names.setdefault(name, value)
    return names


def link(source: str, names: dict[str, Any], target: str, compile_function: Compiler) -> Any:
    """The function `kernel` of `source`, compiled on first use or loaded from the disk.

    Numba does not notice edits to called functions, so the file's name covers all of the engine. It also
    covers the `target`, so that nodes with different processors can share the folder.
    """
    name = "kernel_" + hashlib.sha256(f"{_engine_digest()}{target}{source}".encode()).hexdigest()[:32]
    path = kernel_folder() / f"{name}.py"
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(names, __name__=name, __file__=str(path))
    exec(compile(source, path, "exec"), vars(module))
    return cached(compile_function(module.kernel), source)


@cache
def _engine_digest() -> str:
    files = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
