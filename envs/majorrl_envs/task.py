"""What a task must offer to be run by name."""

from abc import abstractmethod
from typing import ClassVar, Self

from pydantic import BaseModel, ConfigDict

from majorrl_envs.contract import BatchedEnv
from majorrl_envs.spec import Spec


class Task(BaseModel):
    """A task with its options set. The fields are the `env.KEY=VALUE` options."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    summary: ClassVar[str]
    light_copies: ClassVar[bool] = True  # whether a hundred copies cost next to nothing

    @abstractmethod
    def spec(self) -> Spec:
        """The task's sizes, without loading its simulator."""

    @abstractmethod
    def build(self, count: int) -> BatchedEnv: ...

    def without_state(self) -> Self:
        """For methods that read no global state. A task whose state is costly then leaves it out."""
        return self
