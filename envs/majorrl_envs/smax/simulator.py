"""SMAX behind the batched contract."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from jaxtyping import Float, Int, Shaped

from majorrl_envs.contract import Picture, Transition, View
from majorrl_envs.errors import InputError
from majorrl_envs.smax.rules import Rows, rules_of
from majorrl_envs.smax.tasks import PART, Smax
from majorrl_envs.spec import Spec

CHUNK = 4  # copies that are restarted in one call: JAX would compile anew for every other number


class SmaxSimulator:
    _battles: Rows

    def __init__(self, task: Smax, spec: Spec, count: int) -> None:
        self.spec = spec
        self._rules, self._count, self._allies = rules_of(task), count, len(spec.agents)
        self.tick_rate = 1 / (self._rules.smax.time_per_step * self._rules.smax.world_steps_per_env_step)
        self._ending: tuple[list[int], Rows] | None = None  # the copies that have just ended, as they did

    def reset(self, seeds: Int[np.ndarray, "env"], options: Mapping[str, Any] | None = None) -> View:
        if options:
            raise InputError(f"SMAX takes no options at reset, but was given {', '.join(options)}.")
        keys = np.stack(np.divmod(np.asarray(seeds, np.uint64), 2**32), axis=1).astype(np.uint32)
        return self.load_state_dict(in_chunks(self._rules.begin, {"key": keys}))

    def step(self, actions: Float[np.ndarray, "env agent slot"], repeat: int = 1) -> Transition:
        present = self._battles["unit_alive"][:, : self._allies]
        choices = actions[..., 0].astype(np.int32)
        reward = self._tick(choices)
        for _ in range(repeat - 1):
            over = self._battles["done"].copy()
            kept = select(self._battles, over)
            reward += np.where(over, 0, self._tick(choices))
            assign(self._battles, over, kept)

        battles = self._battles
        ended = battles["done"].copy()
        allies, enemies = np.split(battles["unit_alive"], [self._allies], axis=1)
        won = np.asarray(allies.any(axis=1) & ~enemies.any(axis=1))
        truncated = ended & allies.any(axis=1) & ~won
        terminated = present & (~allies | won[:, None])
        final = self._ending = None
        if ended.any():
            last = select(battles, ended)
            self._ending = np.flatnonzero(ended).tolist(), last
            final = self._view(last, in_chunks(self._rules.observe, last))
            assign(battles, ended, in_chunks(self._rules.begin, {"key": last["key"]}))
        view = self._view(battles, self._rules.observe(battles))
        return Transition(view, reward[:, None] * present, terminated, ended, truncated, final, won=won)

    def render(self, copy: int = 0) -> Picture:
        from majorrl_envs.smax.picture import draw

        battles, row = self._battles, copy
        if self._ending and copy in self._ending[0]:
            battles, row = self._ending[1], self._ending[0].index(copy)
        return draw({name: rows[row] for name, rows in battles.items()}, self._rules.smax)

    def state_dict(self) -> dict[str, Shaped[np.ndarray, "env ..."]]:
        return {name: rows.copy() for name, rows in self._battles.items()}

    def load_state_dict(self, state: Mapping[str, Shaped[np.ndarray, "env ..."]]) -> View:
        self._battles, self._ending = {name: np.array(rows) for name, rows in state.items()}, None
        return self._view(self._battles, self._rules.observe(self._battles))

    def close(self) -> None:
        pass

    def _tick(self, choices: Int[np.ndarray, "env agent"]) -> Float[np.ndarray, "env"]:
        self._battles = self._rules.advance(self._battles, choices)
        return self._battles.pop("reward")

    def _view(self, battles: Rows, seen: Rows) -> View:
        alive = battles["unit_alive"][:, : self._allies]
        return View(
            {PART: seen["observations"]}, alive.copy(), alive.copy(), seen["action_mask"], seen["state"]
        )


def select(rows: Rows, chosen: np.ndarray) -> Rows:
    return {name: array[chosen] for name, array in rows.items()}


def assign(rows: Rows, chosen: np.ndarray, values: Rows) -> None:
    for name, array in rows.items():
        array[chosen] = values[name]


def in_chunks(function: Callable[[Rows], Rows], rows: Rows) -> Rows:
    count = len(rows["key"])
    padded = np.resize(np.arange(count), (-(-count // CHUNK), CHUNK))
    chunks = [function(select(rows, chunk)) for chunk in padded]
    return {name: np.concatenate([chunk[name] for chunk in chunks])[:count] for name in chunks[0]}
