"""Keeps compiled kernels on disk. That only saves time, so after any fault the kernel is compiled again."""

import hashlib
import inspect
import os
import pickle
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba.core.serialize import dumps
from platformdirs import user_cache_path

from ergodrift.files.atomic import replacing
from ergodrift.files.seal import is_intact, seal


def kernel_folder() -> Path:
    return Path(os.environ.get("ERGODRIFT_KERNELS") or user_cache_path("ergodrift"))


def cached(kernel: Any, source: str) -> Any:
    """Give a Numba dispatcher a cache, beside the file that its function claims to come from."""
    with suppress(Exception):  # Compute nodes often mount the home folder read-only.
        if not (path := Path(inspect.getfile(kernel.py_func))).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(source, encoding="utf-8")
        kernel.enable_caching()
        cache = kernel._cache
        cache._cache_file = _SealedFiles(Path(cache.cache_path, cache._impl.filename_base))
        cache._guard_against_spurious_io_errors = lambda: suppress(Exception)
    return kernel


class _SealedFiles:
    """In place of Numba's index and data files, which have no checksums: a changed bit would be run."""

    def __init__(self, stem: Path) -> None:
        self._stem = stem

    def load(self, key: Any) -> Any:
        return pickle.loads(path.read_bytes()) if is_intact(path := self._path(key)) else None

    def save(self, key: Any, compiled: Any) -> None:
        with replacing(self._path(key)) as partial:
            partial.write_bytes(dumps(compiled))
            seal(partial)

    def _path(self, key: Any) -> Path:
        return Path(f"{self._stem}.{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}.nbc")
