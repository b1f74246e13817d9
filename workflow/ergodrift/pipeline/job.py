"""One unit of work, as the plan describes it and a stage receives it."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# These rules make a folder, and the others a NetCDF file.
FOLDER_RULES = ("draw", "draw_experiment", "write_fit", "tabulate", "report")
# Where failed jobs leave their messages, for the end of the run.
FAILURES = Path("logs/failures")


@dataclass
class Job:
    rule: str
    # Relative to the output folder, which is a running job's working directory.
    output: str
    key: str
    modules: tuple[str, ...]
    code: str
    parameters: dict[str, Any]
    inputs: dict[str, list[str]]
    # What the user calls it. Like all that follows, it changes no result and is not in the key.
    label: str = ""
    # The replicates [first, stop), for a stage whose artifacts are shards.
    shard: tuple[int, int] | None = None
    details: dict[str, Any] = field(default_factory=dict)
    threads: int = 1
    seconds: float = 1.0
    memory: float = 0.0
    size: float = 1e5

    @property
    def path(self) -> Path:
        return Path(self.output)

    @property
    def replicates(self) -> range:
        return range(*self.shard) if self.shard else range(1)

    @property
    def upstream(self) -> list[str]:
        return [path for paths in self.inputs.values() for path in paths]

    def input(self, name: str) -> Path:
        (path,) = self.inputs[name]
        return Path(path)


def failures(folder: Path) -> list[dict[str, Any]]:
    """The `status` and `message` of each job that failed in the last run. A full disk leaves empty files."""
    texts = (path.read_text(encoding="utf-8") for path in sorted((folder / FAILURES).glob("*")))
    return [json.loads(text) for text in texts if text.endswith("}")]


def shard_of(path: Path) -> range:
    match = re.search(r"\.(\d+)-(\d+)\.nc$", path.name)
    return range(*map(int, match.groups())) if match else range(0)
