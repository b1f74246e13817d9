"""Reads a config file, and says in plain words what is wrong with it."""

import re
from collections.abc import Container, Mapping
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from ergodrift.errors import InputError
from ergodrift.mistakes import mistakes
from ergodrift.pipeline.config import Study, experiments_model
from ergodrift.theory import EXPERIMENTS

MAX_BYTES, MAX_VALUES = 2**21, 10**6
_BOOLEAN = "tag:yaml.org,2002:bool"


class _Loader(yaml.SafeLoader):
    """Only true and false are booleans, so that a variable can be called NO or on. Keys may not repeat."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, re.compile("(?i:true|false)$") if tag == _BOOLEAN else rule) for tag, rule in rules]
        for first, rules in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_document(self, node: yaml.Node) -> Any:
        @cache
        def values(node: yaml.Node) -> int:
            if isinstance(node, yaml.MappingNode):
                seen = set()
                for key, _ in node.value:
                    if isinstance(key, yaml.ScalarNode) and key.value in seen:
                        raise InputError(
                            f"line {key.start_mark.line + 1}: {key.value!r} is given twice. Keep one."
                        )
                    seen.add(key.value if isinstance(key, yaml.ScalarNode) else None)
                return 1 + sum(values(key) + values(value) for key, value in node.value)
            return 1 + sum(map(values, node.value)) if isinstance(node, yaml.SequenceNode) else 1

        if values(node) > MAX_VALUES:
            raise InputError(f"with its aliases expanded it has more than {MAX_VALUES:,} values.")
        return super().construct_document(node)


def load_study(*paths: Path, overrides: Mapping[str, Any] | None = None) -> Study:
    """Later files, and then `overrides`, replace single settings of earlier ones."""
    settings: dict[str, Any] = {}
    for path in paths:
        with InputError.at(str(path)):
            settings = _merged(settings, _read(path))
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


def _read(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"a config may have at most {MAX_BYTES:,} bytes. Is this a data file?")
        settings = yaml.load(path.read_bytes(), _Loader)
    except OSError as error:
        raise InputError(f"{error.strerror}. `ergodrift init` writes a starter config.") from None
    except RecursionError:
        raise InputError("it is nested too deeply.") from None
    except yaml.MarkedYAMLError as error:
        line = (mark.line + 1) if (mark := error.problem_mark) else "?"
        raise InputError(
            f"line {line}: this is not valid YAML ({error.problem}). Indent with spaces, and quote "
            "expressions."
        ) from None
    except InputError:
        raise
    except (ValueError, LookupError, AttributeError) as error:  # A date or number that cannot be built.
        raise InputError(f"a value cannot be read ({str(error)[:80]}). If it is text, quote it.") from None
    except yaml.YAMLError:
        raise InputError("this is not UTF-8 text. Save it as UTF-8.") from None
    if not isinstance(settings, dict):
        raise InputError("a config is a mapping of settings. `ergodrift init` writes a starter.")
    return _without_blanks(settings)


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
