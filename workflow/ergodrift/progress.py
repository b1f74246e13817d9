"""Progress on long work."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def track(items: Sequence[T], description: str) -> Iterable[T]:
    """Iterate with a bar that appears on a terminal after two seconds, and vanishes at the end."""
    if len(items) < 2:
        return items
    layout = "{desc} {percentage:3.0f}% |{bar}| {remaining} left"
    return tqdm(items, description, delay=2, leave=False, disable=None, bar_format=layout)
