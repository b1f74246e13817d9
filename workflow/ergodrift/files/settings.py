"""Reads a YAML file of settings as plain data, within limits, and says in plain words what is wrong."""

import re
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from ergodrift.errors import InputError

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


def read_settings(path: Path) -> dict[str, Any]:
    with InputError.at(str(path)):
        return _read(path)


def read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(f"{path}: this is not UTF-8 text. Save it as UTF-8.") from None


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
    return settings
