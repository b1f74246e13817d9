"""Renders HTML pages that open offline: one file, figures included, with all user text escaped."""

import json
from base64 import b64encode
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ergodrift import __version__

TEMPLATES = Path(__file__).parent / "templates"


def render(template: str, **content: Any) -> str:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = number
    return environment.get_template(template).render(version=__version__, **content)


def number(value: float | None, digits: int = 3) -> str:
    return "–" if value is None or value != value else f"{value:.{digits}g}".replace("-", "−")


def embedded_figures(folder: Path) -> list[dict[str, str]]:
    """The figures that `style.save` wrote, for the `figure` macro."""
    captions = json.loads((folder / "captions.json").read_text(encoding="utf-8"))
    return [
        {"name": name, "caption": caption, "png": b64encode((folder / f"{name}.png").read_bytes()).decode()}
        for name, caption in captions.items()
    ]
