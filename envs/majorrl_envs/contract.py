"""The one batched interface that every simulator and adapter meets."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped, UInt8

from majorrl_envs.spec import Spec

Picture = UInt8[np.ndarray, "row column 3"]

RGB_ARRAY = "rgb_array"  # the render mode that gives a picture
USUAL_TICK_RATE = 30.0  # hertz, for what draws itself but does not say how fast it runs


@dataclass(slots=True)
class View:
    """What the agents of a batch of environments can see and do at one moment.

    Absent agents' rows hold any finite values. `action_mask` has no columns where all actions are
    continuous, and `state` has none where the task has no global state.
    """

    observations: dict[str, Shaped[np.ndarray, "env agent ..."]]  # one array for each part of the spec
    present: Bool[np.ndarray, "env agent"]  # in the episode now
    acting: Bool[np.ndarray, "env agent"]  # present, and asked for an action now
    action_mask: Bool[np.ndarray, "env agent option"]  # the legal options of each choice, end to end
    state: Float[np.ndarray, "env feature"]
    info: dict[str, Shaped[np.ndarray, "env agent ..."]] = field(default_factory=dict)  # never learned from


@dataclass(slots=True)
class Transition:
    """The result of one step. An environment whose episode ended has already begun its next."""

    view: View
    rewards: Float[np.ndarray, "env agent"]  # paid on every step, also to those waiting for their turn
    terminated: Bool[np.ndarray, "env agent"]  # this agent's part in the episode is over
    ended: Bool[np.ndarray, "env"]
    truncated: Bool[np.ndarray, "env"]  # ended by a time limit, so the future still has a value
    final: View | None  # the true last view, a row for each ended environment; None when none ended
    paid: Bool[np.ndarray, "env agent"] | None = None  # whose rewards count; None for those who were present
    won: Bool[np.ndarray, "env"] | None = None  # read where `ended`; None in a task that has no winner
    # The simulator failed, so this step counts for nothing and its episode is not scored. Such an environment
    # is also `ended` and `truncated`, with no rewards, and its row of `final` is its view before the step.
    void: Bool[np.ndarray, "env"] | None = None


class BatchedEnv(Protocol):
    """Many copies of one task, stepped together. Returned arrays belong to the caller."""

    @property
    def spec(self) -> Spec: ...

    def reset(self, seeds: Int[np.ndarray, "env"], options: Mapping[str, Any] | None = None) -> View:
        """Start every copy. A copy's episodes follow from its own seed, whatever else is in the batch."""

    def step(self, actions: Float[np.ndarray, "env agent slot"], repeat: int = 1) -> Transition:
        """Hold the actions for `repeat` ticks, or until a copy's episode ends, and add up the rewards."""

    def state_dict(self) -> dict[str, Shaped[np.ndarray, "env ..."]]:
        """All that the future depends on, a row for each copy. Empty if the simulator cannot be saved."""

    def load_state_dict(self, state: Mapping[str, Shaped[np.ndarray, "env ..."]]) -> View:
        """Go back to rows that `state_dict` gave, in this batch or in others."""

    def close(self) -> None: ...


@runtime_checkable
class Drawable(Protocol):
    """It may also have a `tick_rate`, in hertz, by which it is shown at its true speed."""

    def render(self, copy: int) -> Picture:
        """One copy, for a person to look at. After a step that ended its episode, that one's last moment."""
