"""Settings as text: YAML files and KEY=VALUE words."""

import io
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from majorrl.errors import InputError

Settings = dict[str, Any]

FILE_LIMIT = 1 << 20


def read_settings(path: Path) -> Settings:
    try:
        if path.stat().st_size > FILE_LIMIT:
            raise InputError(f"{path} is larger than 1 MiB, so it is not a config file.")
        settings = YAML(typ="safe", pure=True).load(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or str(error)
        raise InputError(f"{path}{where} is not valid YAML: {problem.splitlines()[0]}.") from None
    if not isinstance(settings, dict | None):
        raise InputError(f"{path} must hold `key: value` lines.")
    return settings or {}


def to_yaml(settings: Mapping[str, Any]) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.dump(settings, text)
    return text.getvalue()


def parse_words(words: Iterable[str]) -> Settings:
    """KEY=VALUE words, each value read as YAML."""
    settings = {}
    for word in words:
        key, equals, text = word.partition("=")
        if not (key and equals and text):
            raise InputError(f"Expected KEY=VALUE, such as envs=32, but got {word!r}.")
        try:
            settings[key] = YAML(typ="safe", pure=True).load(text)
        except (YAMLError, ValueError):
            settings[key] = text
    return settings
