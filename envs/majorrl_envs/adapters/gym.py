"""`gym/ID`: an environment from Gymnasium's registry."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from majorrl_envs.errors import InputError

PREFIX = "gym/"


@dataclass(frozen=True)
class GymFactory:
    name: str

    def load(self) -> Callable[..., Any]:
        return self._make

    def _make(self, **options: Any) -> Any:
        import gymnasium  # slow to import

        wanted = self.name.removeprefix(PREFIX)
        try:
            return gymnasium.make(wanted, **options)
        except (gymnasium.error.Error, ModuleNotFoundError) as error:
            raise InputError(f"Gymnasium cannot make {wanted!r}. {' '.join(str(error).split())}") from None
