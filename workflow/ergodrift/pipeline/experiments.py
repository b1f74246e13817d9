"""Finds an experiment's class by the name of its config block."""

from importlib import import_module
from typing import Any

from ergodrift.theory import EXPERIMENTS


def experiment_class(name: str) -> Any:
    return getattr(import_module(f"ergodrift.theory.{name}"), EXPERIMENTS[name])
