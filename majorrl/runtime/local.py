"""Both roles in this process, without Ray: `--workers 0`."""

from contextlib import ExitStack, closing

from majorrl.plan import Plan
from majorrl.runtime.base import Outcome
from majorrl.runtime.roles import Learning, Playing
from majorrl.scores import Episodes
from majorrl.snapshot import Arrays, State


class LocalRuntime:
    """What it starts ends with `cleanup`."""

    def __init__(self, plan: Plan, cleanup: ExitStack) -> None:
        self.plan, self.cleanup = plan, cleanup
        self.orders: dict[int, Arrays] = {}

    def start(self, state: State | None, iteration: int) -> State:
        plan, rollout = self.plan, (state or {}).get("rollout")
        self.learning = self.cleanup.enter_context(closing(Learning(plan, state)))
        playing = Playing(plan, range(plan.config.envs), rollout, iteration)
        self.playing = self.cleanup.enter_context(closing(playing))
        return state or self.learning.learner.state_dict()

    def collect(self, weights: Arrays, iteration: int) -> None:
        self.orders[iteration] = weights

    def validate(self, weights: Arrays) -> Episodes:
        return Episodes.join(self.playing.validate(weights))

    def learn(self, iteration: int) -> Outcome:
        return self.learning.learn(iteration, self.playing.collect(self.orders.pop(iteration), iteration))
