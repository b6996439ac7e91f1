"""Finds and checks an agent's action mask."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from jaxtyping import Bool

from majorrl_envs.adapters.actions import action_space
from majorrl_envs.errors import RunError
from majorrl_envs.spec import Agent, Space

MASK = "action_mask"


def mask_in(holder: Any) -> Any:
    """The mask that an observation or an info holds, or None."""
    return holder.get(MASK) if hasattr(holder, "get") else None


class MaskReader:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._space = action_space(agent)
        self._required = agent.native is not None and agent.native.mask == "observation"
        self._starts = np.cumsum((0, *agent.choices[:-1]))
        self._size = sum(agent.choices)

    def read(self, observation: Any, info: Any, must_act: bool) -> Bool[np.ndarray, "option"] | None:
        """None forbids nothing. Both places are searched, since a mask may first appear mid-episode."""
        given = mask_in(observation)
        if given is None:
            if self._required and must_act:
                raise self._fault("is missing from its observation")
            if (given := mask_in(info)) is None:
                return None
        legal = self._flat(given)
        if np.logical_or.reduceat(legal, self._starts).all():
            return legal
        if must_act:
            raise self._fault("leaves it no legal action, though it must act")
        return None

    def _flat(self, given: Any) -> Bool[np.ndarray, "option"]:
        try:
            pieces = _pieces(given, self._space)
            array = pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
        except LookupError, TypeError, ValueError:
            raise self._fault("does not match its action space") from None
        if array.size != self._size:
            raise self._fault(f"has {array.size} entries, not {self._size}")
        choices = self._agent.choices
        if len(pieces) == len(choices) > 1 and (lengths := tuple(map(len, pieces))) != choices:
            raise self._fault(f"has pieces of lengths {lengths}, not {choices}")
        if not set(array.tolist()) <= {0, 1}:
            raise self._fault("must hold only 0 and 1")
        return array.astype(bool)

    def _fault(self, what: str) -> RunError:
        return RunError(f"{self._agent.name}'s {MASK} {what}.")


def _pieces(mask: Any, space: Space) -> list[np.ndarray]:
    """A mask may be nested like its space, as `Space.sample` takes it, with None for a Box."""
    if isinstance(mask, np.ndarray):
        return [mask.ravel()]
    if isinstance(mask, Mapping):
        nested = [(mask.get(key), item) for key, item in space.items]
    elif np.isscalar(mask[0]):
        return [np.array(mask, dtype=float)]
    else:
        nested = [(piece, dict(space.items).get(index, space)) for index, piece in enumerate(mask)]
    return [piece for inner, item in nested if inner is not None for piece in _pieces(inner, item)]
