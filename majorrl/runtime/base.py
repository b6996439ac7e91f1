"""What the run loop asks of a runtime, with or without Ray."""

from dataclasses import dataclass
from typing import Protocol

from majorrl.scores import Episodes
from majorrl.snapshot import Arrays, Metrics, State


@dataclass(frozen=True)
class Outcome:
    """One finished iteration."""

    state: State
    metrics: Metrics
    episodes: Episodes  # those that ended


class Runtime(Protocol):
    def start(self, state: State | None, iteration: int) -> State:
        """Begin from a checkpoint's state, or afresh. Returns the state begun from."""

    def collect(self, weights: Arrays, iteration: int) -> None:
        """Order a rollout, without waiting for it."""

    def validate(self, weights: Arrays) -> Episodes:
        """Play the validation episodes, and wait for them."""

    def learn(self, iteration: int) -> Outcome:
        """Learn from the rollout ordered for this iteration, and wait for the result."""
