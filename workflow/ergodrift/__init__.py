"""Learn an SDE from a time series, and know how far its long-run statistics can be trusted."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ergodrift.api import SDE, compare, fit, load
    from ergodrift.errors import (
        ComputationError,
        DivergenceError,
        FitWarning,
        InputError,
        NoInvariantLawError,
    )

__version__ = "0.1.0"
__all__ = [
    "SDE",
    "ComputationError",
    "DivergenceError",
    "FitWarning",
    "InputError",
    "NoInvariantLawError",
    "compare",
    "fit",
    "load",
]


def __getattr__(name: str) -> Any:
    """Import on first use, so that `import ergodrift` and `ergodrift --help` are instant."""
    if name not in __all__:
        raise AttributeError(f"module 'ergodrift' has no attribute {name!r}")
    return getattr(
        import_module("ergodrift.errors" if name.endswith(("Error", "Warning")) else "ergodrift.api"), name
    )


def __dir__() -> list[str]:
    return __all__
