"""Compiles a kernel's source, with the step code that it calls, for one kind of device."""

import hashlib
import os
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from platformdirs import user_cache_path

from ergodrift.engine import accumulators, elementary, primitives, random

Compiler = Callable[[Callable[..., Any]], Any]


def library(compile_function: Compiler, vectors: bool) -> dict[str, Any]:
    """The shared step code, compiled to call itself. With `vectors`, the primitives are left to `lanes`."""
    names: dict[str, Any] = {"__name__": __name__, **primitives.LIBM}
    for module in primitives, elementary, random, accumulators:
        for name, value in vars(module).items():
            defined_here = isinstance(value, FunctionType) and value.__module__ == module.__name__
            if defined_here and not (vectors and module is primitives and name not in ("item", "seldom")):
                names[name] = compile_function(FunctionType(value.__code__, names))
            else:
                names.setdefault(name, value)
    return names


def link(source: str, names: dict[str, Any], target: str) -> tuple[Callable[..., None], bool]:
    """The function `kernel` of `source`, and whether it has a file beside which Numba can cache it.

    Numba does not notice edits to called functions, so the file's name covers all of the engine. It also
    covers the `target`, so that nodes with different processors can share the folder.
    """
    name = "kernel_" + hashlib.sha256(f"{_engine_digest()}{target}{source}".encode()).hexdigest()[:32]
    path = Path(os.environ.get("ERGODRIFT_KERNELS") or user_cache_path("ergodrift")) / f"{name}.py"
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(names, __name__=name, __file__=str(path))
    exec(compile(source, path, "exec"), vars(module))
    return module.kernel, _keep(path, source)


@cache
def _engine_digest() -> str:
    files = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _keep(path: Path, source: str) -> bool:
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
                file.write(source)
            Path(file.name).replace(path)
    except OSError:  # Compute nodes often mount the home folder read-only.
        return False
    return os.access(path.parent, os.W_OK)
