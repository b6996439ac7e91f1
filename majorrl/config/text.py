"""Settings as text: stored values and KEY=VALUE words."""

from collections.abc import Iterable
from typing import Any

from ruamel.yaml.error import YAMLError

from majorrl.errors import InputError
from majorrl_envs.yaml_text import Settings, from_yaml, to_yaml


def storable(key: str, value: Any) -> Any:
    """The value as it will come back from config.yaml."""
    try:
        return from_yaml(to_yaml({key: value}))[key]
    except YAMLError:
        raise InputError(
            f"{key}={value!r:.60} cannot be stored with the run. Use plain data, or set it in the factory."
        ) from None


def parse_words(words: Iterable[str]) -> Settings:
    """KEY=VALUE words, each value read as YAML."""
    settings = {}
    for word in words:
        key, equals, text = word.partition("=")
        if not (key and equals and text):
            raise InputError(f"Expected KEY=VALUE, such as envs=32, but got {word!r}.")
        try:
            settings[key] = from_yaml(text)
        except YAMLError, ValueError:
            settings[key] = text
    return settings
