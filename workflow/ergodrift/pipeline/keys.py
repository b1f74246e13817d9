"""Cache keys: hashes of parameters, of upstream keys, of input files and of the code that a stage runs."""

import hashlib
import json
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from ergodrift.bundled import PACKAGE, ROOT

# The formatter keeps imports in this shape, and ruff bans relative ones.
_IMPORT = re.compile(r"^\s*from (ergodrift[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
# How a module names the templates and styles that it reads.
_RESOURCE = re.compile(r'"(\w+\.html|resources/[\w.]+)"')


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:20]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:20]


@cache
def code_digest(modules: tuple[str, ...]) -> str:
    """Covers the modules and all of the package that they import, even inside a function."""
    found: set[Path] = set()
    pending = list(_module_files(modules))
    while pending:
        if (path := pending.pop()) not in found:
            found.add(path)
            pending += _uses(path)
    return digest(sorted(digest(_text(path)) for path in found))


def _module_files(modules: Iterable[str]) -> Iterable[Path]:
    """A package's `__init__.py` only lists things, so it is left out."""
    paths = (
        PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py") for module in modules if "." in module
    )
    return filter(Path.is_file, paths)


@cache
def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8")


@cache
def _uses(path: Path) -> list[Path]:
    text, modules = _text(path), []
    for module, names in _IMPORT.findall(text):
        modules += [module, *(f"{module}.{name}" for name in re.findall(r"\w+", names))]
    resources = (
        ROOT / name if "/" in name else PACKAGE / "report/templates" / name
        for name in _RESOURCE.findall(text)
    )
    return [*_module_files(modules), *filter(Path.is_file, resources)]
