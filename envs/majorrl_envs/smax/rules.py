"""jaxmarl's battles as compiled functions of NumPy arrays that have a row for each copy."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from majorrl_envs.smax.startup import compiler_options, cpu, import_smax
from majorrl_envs.smax.tasks import Smax

Rows = dict[str, np.ndarray]


class Rules:
    """Stepping and observing are apart, so that a battle is observed alike however it was reached."""

    def __init__(self, task: Smax) -> None:
        smax = import_smax()
        import jax

        self._jax, self._with_state = jax, task.state
        with jax.default_device(cpu()):
            self._env = smax.HeuristicEnemySMAX(
                scenario=smax.map_name_to_scenario(task.scenario), **task.model_dump(exclude={"state"})
            )
            _, example = jax.eval_shape(self._env.reset, jax.random.PRNGKey(0))
        self.smax = self._env._env  # inside the wrapper that moves the enemies
        leaves, self._tree = jax.tree.flatten_with_path(example)
        self._names = [path[-1].name for path, _ in leaves]
        self.begin = self._batched(self._begin)
        self.advance = self._batched(self._advance)
        self.observe = self._batched(self._observe)

    def _batched(self, function: Callable[..., Any]) -> Callable[..., Rows]:
        compiled = self._jax.jit(self._jax.vmap(function), compiler_options=compiler_options())

        def call(*arguments: Any) -> Rows:
            with self._jax.default_device(cpu()):
                return {name: np.array(rows) for name, rows in compiled(*arguments).items()}

        return call

    def _begin(self, battle: Rows) -> dict[str, Any]:
        key, draw = self._jax.random.split(battle["key"])
        _, state = self._env.reset(draw)
        return self._pack(state, key)

    def _advance(self, battle: Rows, actions: Any) -> dict[str, Any]:
        key, draw = self._jax.random.split(battle["key"])
        by_agent = dict(zip(self._env.agents, actions, strict=True))
        _, state, rewards, _, _ = self._env.step_env(draw, self._unpack(battle), by_agent)
        return self._pack(state, key) | {"reward": rewards["ally_0"]}  # all get the same, dead or alive

    def _observe(self, battle: Rows) -> dict[str, Any]:
        env, state, numpy = self._env, self._unpack(battle), self._jax.numpy
        observations, masks = env.get_obs(state), env.get_avail_actions(state)
        return {
            "observations": numpy.stack([observations[agent] for agent in env.agents]),
            "action_mask": numpy.stack([masks[agent] for agent in env.agents]).astype(bool),
            "state": env.get_world_state(state) if self._with_state else numpy.zeros(0),
        }

    def _pack(self, state: Any, key: Any) -> dict[str, Any]:
        return dict(zip(self._names, self._jax.tree.leaves(state), strict=True), key=key)

    def _unpack(self, battle: Rows) -> Any:
        return self._tree.unflatten([battle[name] for name in self._names])


@cache
def rules_of(task: Smax) -> Rules:
    """One for a process, so that batches share compiled code."""
    return Rules(task)
