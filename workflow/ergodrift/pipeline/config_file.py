"""Reads a config file, and says in plain words what is wrong with it."""

from collections.abc import Container, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ergodrift.errors import InputError
from ergodrift.files.settings import read_settings
from ergodrift.mistakes import mistakes
from ergodrift.pipeline.config import Study, experiments_model
from ergodrift.theory import EXPERIMENTS


def load_study(*paths: Path, overrides: Mapping[str, Any] | None = None) -> Study:
    """Later files, and then `overrides`, replace single settings of earlier ones."""
    settings: dict[str, Any] = {}
    for path in paths:
        settings = _merged(settings, _without_blanks(read_settings(path)))
    return _validated(_merged(settings, overrides or {}), paths[-1])


def hosted_study(settings: Mapping[str, Any], hosts_keys: Container[str], origin: Path) -> Study:
    """From a host workflow's config, whose own keys are passed over unless they look like ours misspelt."""
    ours = {key: value for key, value in settings.items() if key not in hosts_keys or _resembles_ours(key)}
    with InputError.at(str(origin)):
        ours = {key: _as_written(value, key) for key, value in _without_blanks(ours).items()}
    try:
        return _validated(ours, origin)
    except InputError as error:
        if not any(key in hosts_keys for key in ours):
            raise
        raise InputError(
            f"{error}\nIf a key is the host workflow's own, give the study a section to itself: "
            '`config: config["ergodrift"]`.'
        ) from None


def _resembles_ours(key: Any) -> bool:
    word = str(key).casefold()
    alike = [name for name in Study.model_fields if name[0] == word[:1]]
    return sorted(word) in map(sorted, alike) or bool(get_close_matches(word, alike, cutoff=0.8))


def _as_written(value: Any, place: str, is_name: bool = False) -> Any:
    """Snakemake reads NO and on as booleans, which would pass for 0 and 1. A Snakefile may hold paths."""
    if isinstance(value, Mapping):
        return {_as_written(k, place, True): _as_written(v, f"{place}.{k}") for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [_as_written(item, place, True) for item in value]
    if is_name and isinstance(value, bool):
        raise InputError(f"{place}: Snakemake reads a word here, such as NO or on, as {value}. Quote it.")
    return str(value) if isinstance(value, Path) else value


def _validated(settings: dict[str, Any], origin: Path) -> Study:
    try:
        return Study.model_validate(settings)
    except ValidationError as error:
        raise InputError("\n".join(f"{origin}: {one}" for one in mistakes(error, _keys_beside))) from None


def schema() -> dict[str, Any]:
    blocks = experiments_model([*EXPERIMENTS, "sweep"])
    result, experiments = Study.model_json_schema(), blocks.model_json_schema()
    result["$defs"] |= experiments.pop("$defs")
    del result["$defs"]["BaseModel"]
    result["properties"]["experiments"] |= experiments
    return result


def _without_blanks(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: value for key, value in settings.items() if value is not None or key not in Study.model_fields
    }


def _merged(base: Any, update: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(update, Mapping)):
        return update
    return base | {key: _merged(base.get(key), value) for key, value in update.items()}


def _keys_beside(location: tuple[Any, ...]) -> list[str]:
    node = whole = schema()
    for part in location[:-1]:
        if "discriminator" in node:
            node = {"$ref": node["discriminator"]["mapping"][part]}
        else:
            node = node.get("properties", {}).get(part) or node.get("additionalProperties") or {}
        if "$ref" in node:
            node = whole["$defs"][node["$ref"].rpartition("/")[2]]
    return list(node.get("properties", ()))
