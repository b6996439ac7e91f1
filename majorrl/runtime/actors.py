"""Ray's shells around the roles. They import torch only once started, so that the driver never has to."""

from typing import TYPE_CHECKING

from majorrl.plan import Plan
from majorrl.runtime.base import Outcome
from majorrl.scores import Episodes
from majorrl.snapshot import Arrays, State

if TYPE_CHECKING:
    from majorrl.runtime.roles import Share


class RolloutWorker:
    def __init__(self, envs: range) -> None:
        self.envs = envs

    def __repr__(self) -> str:
        return f"RolloutWorker(envs {self.envs[0]}-{self.envs[-1]})"

    def start(self, plan: Plan, state: Arrays | None, iteration: int) -> None:
        from majorrl.runtime.roles import Playing

        self.role = Playing(plan, self.envs, state, iteration)

    def collect(self, weights: Arrays, iteration: int) -> "Share":
        return self.role.collect(weights, iteration)

    def validate(self, weights: Arrays) -> list[Episodes]:
        return self.role.validate(weights)


class CentralLearner:
    def __repr__(self) -> str:
        return "CentralLearner"

    def start(self, plan: Plan, state: State | None) -> State:
        from majorrl.runtime.roles import Learning

        self.role = Learning(plan, state)
        return self.role.learner.state_dict()

    def learn(self, iteration: int, *shares: "Share") -> Outcome:
        return self.role.learn(iteration, *shares)
