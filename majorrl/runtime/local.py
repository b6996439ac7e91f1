"""Both roles in this process, without Ray: `--workers 0`."""

from contextlib import ExitStack, closing

from majorrl.config.schema import Config
from majorrl.runtime.base import Outcome
from majorrl.runtime.roles import Learning, Playing
from majorrl.snapshot import Arrays, State
from majorrl_envs.task import Task


class LocalRuntime:
    """What it starts ends with `cleanup`."""

    def __init__(self, task: Task, config: Config, cleanup: ExitStack) -> None:
        self.task, self.config, self.cleanup = task, config, cleanup
        self.orders: dict[int, Arrays] = {}

    def start(self, state: State | None, iteration: int) -> State:
        task, config, rollout = self.task, self.config, (state or {}).get("rollout")
        self.learning = self.cleanup.enter_context(closing(Learning(task, config, state)))
        playing = Playing(task, config, range(config.envs), rollout, iteration)
        self.playing = self.cleanup.enter_context(closing(playing))
        return state or self.learning.learner.state_dict()

    def collect(self, weights: Arrays, iteration: int) -> None:
        self.orders[iteration] = weights

    def learn(self, iteration: int) -> Outcome:
        return self.learning.learn(iteration, self.playing.collect(self.orders.pop(iteration), iteration))
