"""Slow results, kept on disk under their definition. SCOREBOARD_CACHE names the folder."""

import json
import os
from pathlib import Path

from platformdirs import user_cache_dir

from scoreboard.kind import digest

# Raise this when a change to the code changes the truths or the ideal widths.
_VERSION = 1


def folder():
    place = Path(os.environ.get("SCOREBOARD_CACHE") or user_cache_dir("ergodrift-scoreboard"))
    place.mkdir(parents=True, exist_ok=True)
    return place


def stored(function, definition):
    """`function(definition)`, which is computed only once."""
    path = folder() / f"{function.__name__}-{digest((_VERSION, definition))}.json"
    if not path.exists():
        draft = path.with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps(function(definition)))
        draft.replace(path)
    return json.loads(path.read_text())
