"""YAML 1.2, for settings and rosters."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.representer import SafeRepresenter

from majorrl_envs.errors import InputError

Settings = dict[str, Any]

FILE_LIMIT = 1 << 20


class _Constructor(SafeConstructor):
    pass


class _Representer(SafeRepresenter):
    pass


# An environment that was given a tuple must get one again on resume: (1, 2) is not equal to [1, 2].
_Constructor.add_constructor("!tuple", lambda reader, node: tuple(reader.construct_sequence(node, deep=True)))
_Representer.add_representer(tuple, lambda writer, items: writer.represent_sequence("!tuple", items))


def _yaml() -> YAML:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor, yaml.Representer = _Constructor, _Representer
    yaml.default_flow_style, yaml.width = False, FILE_LIMIT
    yaml.representer.sort_base_mapping_type_on_output = False
    return yaml


def read_settings(path: Path) -> Settings:
    try:
        if path.stat().st_size > FILE_LIMIT:
            raise InputError(f"{path} is larger than 1 MiB, which is the limit.")
        settings = _yaml().load(path.read_bytes())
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


def from_yaml(text: str) -> Any:
    return _yaml().load(text)


def to_yaml(settings: Mapping[str, Any]) -> str:
    text = io.StringIO()
    _yaml().dump(settings, text)
    return text.getvalue()
