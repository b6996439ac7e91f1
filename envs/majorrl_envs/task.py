"""What a task must offer to be run by name."""

from abc import abstractmethod
from typing import ClassVar

from pydantic import BaseModel, ConfigDict

from majorrl_envs.contract import BatchedEnv
from majorrl_envs.spec import Spec


class Task(BaseModel):
    """A task with its options set. The fields are the `env.KEY=VALUE` options."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    summary: ClassVar[str]

    @abstractmethod
    def spec(self) -> Spec:
        """The task's sizes, without loading its simulator."""

    @abstractmethod
    def build(self, count: int) -> BatchedEnv: ...
