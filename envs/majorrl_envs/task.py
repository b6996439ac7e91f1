"""What a task must offer to be run by name."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from majorrl_envs.contract import BatchedEnv
from majorrl_envs.errors import InputError, explain
from majorrl_envs.game import Game, Outline
from majorrl_envs.spec import Spec


class Task(BaseModel):
    """A task with its options set. The fields are the `env.KEY=VALUE` options."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    summary: ClassVar[str]

    @classmethod
    def with_options(cls, options: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(options)
        except ValidationError as error:
            raise explain(error, cls, prefix="env.") from None

    @property
    def light_copies(self) -> bool:
        """Whether a hundred copies cost next to nothing."""
        return True

    @abstractmethod
    def spec(self) -> Spec:
        """The task's sizes. A built-in task gives them without loading its simulator."""

    @abstractmethod
    def build(self, count: int) -> BatchedEnv: ...

    def build_drawn(self) -> BatchedEnv:
        """One copy, which is `Drawable` if the task can be. It plays as any other, but may be slower."""
        return self.build(1)

    def outline(self) -> Outline:
        """The task as a two-player game, if it is one."""
        raise InputError("A league needs a two-player game: arena, openspiel/NAME or file.py:factory.")

    def build_game(self, count: int) -> Game:
        raise NotImplementedError

    def build_drawn_game(self) -> Game:
        return self.build_game(1)

    def for_training(self) -> Self:
        """With only agents who are on one team. A game then fills the other seats itself."""
        return self

    def data_files(self) -> dict[str, str]:
        """For each option that names a YAML file, what the task read there, in a standard form."""
        return {}

    def without_state(self) -> Self:
        """For methods that read no global state. A task whose state is costly then leaves it out."""
        return self
