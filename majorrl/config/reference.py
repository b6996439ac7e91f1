"""The manual's table of keys. `python -m majorrl.config.reference` prints it."""

import json
from typing import Any

from majorrl.config.schema import Config
from majorrl_envs.errors import fields


def table() -> str:
    rows = [
        f"| `{key}` | {'' if field.is_required() else _shown(field.default)} | {field.description} |"
        for key, field in fields(Config).items()
    ]
    return "\n".join(["| Key | Default | Meaning |", "|---|---|---|", *rows])


def _shown(value: Any) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return f"{value:,.10g}"
    return value if isinstance(value, str) else json.dumps(value)


if __name__ == "__main__":
    print(table())
