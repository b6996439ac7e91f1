"""PettingZoo's, Gymnasium's and RLlib's environments, all speaking in dicts by agent."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from inspect import Parameter, signature
from typing import Any

import gymnasium

from majorrl_envs.errors import InputError, RunError, UnfitError

ByAgent = Mapping[Any, Any]

MAPPINGS = (dict, Mapping)  # the plain type first, which is much quicker to test for
RESET = ("observations", "infos")
STEP = ("observations", "rewards", "terminations", "truncations", "infos")


class Shim:
    """A PettingZoo `ParallelEnv`, or anything like one. The other libraries differ little from it."""

    takes_turns = False  # whether an agent without an observation is waiting, and not gone

    def __init__(self, env: Any) -> None:
        self.env = env
        self.core = getattr(env, "unwrapped", env)
        parameters = signature(env.reset).parameters
        takes_any = any(parameter.kind is Parameter.VAR_KEYWORD for parameter in parameters.values())
        if "seed" not in parameters and not takes_any:
            raise UnfitError("The environment's reset takes no seed. Define reset(seed=None, options=None).")
        self.takes_options = takes_any or "options" in parameters

    def reset(self, seed: int | None, options: Mapping[str, Any] | None = None) -> tuple[ByAgent, ...]:
        return self._by_agent(
            _counted(self.env.reset(seed=seed, **self._options(options)), "reset", RESET), RESET
        )

    def step(self, actions: dict[Any, Any]) -> tuple[ByAgent, ...]:
        return self._by_agent(_counted(self.env.step(actions), "step", STEP), STEP)

    def asked(self, observations: ByAgent) -> list[Hashable]:
        """Who is to act next, unless they are done."""
        return list(getattr(self.env, "agents", observations))

    def possible_agents(self, observations: ByAgent) -> list[Hashable]:
        """Everyone who may ever take part, given a first observation."""
        return _ordered(getattr(self.env, "possible_agents", None) or self.asked(observations))

    def space(self, kind: str, agent: Hashable) -> Any:
        """`kind` is "observation" or "action"."""
        for name in (f"get_{kind}_space", f"{kind}_space", f"{kind}_spaces"):
            found = getattr(self.env, name, None)
            if callable(found):
                return found(agent)
            if isinstance(found, Mapping) and agent in list(found):
                return found[agent]
        return getattr(self.env, f"{kind}_space", None)

    def state_function(self) -> Callable[[], Any] | None:
        """Many environments keep an array of their own under this name, which a wrapper would try to call."""
        state = getattr(self.env, "state", None)
        return state if callable(state) and callable(getattr(self.core, "state", state)) else None

    def close(self) -> None:
        if hasattr(self.env, "close"):
            self.env.close()

    def _options(self, options: Mapping[str, Any] | None) -> dict[str, Any]:
        return {"options": dict(options) if options else None} if options or self.takes_options else {}

    def _by_agent(self, results: tuple[Any, ...], names: tuple[str, ...]) -> tuple[ByAgent, ...]:
        for name, result in zip(names, results, strict=True):
            if not isinstance(result, MAPPINGS):
                raise RunError(
                    f"The environment's {name} must be a dict by agent, not {type(result).__name__}."
                )
        return results


class GymnasiumShim(Shim):
    AGENT = "agent"

    def step(self, actions: dict[Any, Any]) -> tuple[ByAgent, ...]:
        return self._by_agent(_counted(self.env.step(actions[self.AGENT]), "step", STEP), STEP)

    def asked(self, observations: ByAgent) -> list[Hashable]:
        return [self.AGENT]

    def possible_agents(self, observations: ByAgent) -> list[Hashable]:
        return [self.AGENT]

    def space(self, kind: str, agent: Hashable) -> Any:
        return getattr(self.env, f"{kind}_space", None)

    def state_function(self) -> Callable[[], Any] | None:
        state = getattr(self.core, "state", None)  # Gymnasium's wrappers pass nothing on
        return state if callable(state) else None

    def _by_agent(self, results: tuple[Any, ...], names: tuple[str, ...]) -> tuple[ByAgent, ...]:
        return tuple([{self.AGENT: result} for result in results])


class RLlibShim(Shim):
    takes_turns = True

    def asked(self, observations: ByAgent) -> list[Hashable]:
        return [agent for agent in observations if not is_special(agent)]

    def possible_agents(self, observations: ByAgent) -> list[Hashable]:
        for name in ("possible_agents", "observation_spaces", "agents", "_agent_ids"):
            if agents := getattr(self.env, name, None):
                from_set = set(agents) == getattr(
                    self.env, "_agent_ids", None
                )  # RLlib lists that as it comes
                return _ordered(set(agents) if from_set else agents)
        asked, shared = self.asked(observations), getattr(self.env, "observation_space", None)
        return list(shared) if isinstance(shared, Mapping) and set(asked) <= set(shared) else asked


class TurnShim(Shim):
    """A PettingZoo `AECEnv`, which shows only the agent whose turn it is."""

    takes_turns = True

    def reset(self, seed: int | None, options: Mapping[str, Any] | None = None) -> tuple[ByAgent, ...]:
        self.env.reset(seed=seed, **self._options(options))
        return self._observation(), self.env.infos

    def step(self, actions: dict[Any, Any]) -> tuple[ByAgent, ...]:
        env = self.env
        env.step(actions[env.agent_selection])
        rewards, terminations, truncations, infos = map(
            dict, (env.rewards, env.terminations, env.truncations, env.infos)
        )
        while env.agents and (terminations[env.agent_selection] or truncations[env.agent_selection]):
            env.step(None)
        return self._observation(), rewards, terminations, truncations, infos

    def asked(self, observations: ByAgent) -> list[Hashable]:
        return list(observations)

    def _observation(self) -> ByAgent:
        env = self.env
        return {env.agent_selection: env.observe(env.agent_selection)} if env.agents else {}


def wrap(env: Any, task: str, is_game: bool = False) -> Shim:
    """Classes are told by their names, so that no library is imported for an environment of another."""
    classes = {base.__name__ for base in type(env).__mro__}
    if "MultiAgentEnv" in classes:
        return RLlibShim(env)
    if "AECEnv" in classes:
        if not getattr(env, "metadata", {}).get("is_parallelizable"):
            if is_game:
                return TurnShim(env)
            raise InputError(
                f"{task} is an AEC environment that cannot be made parallel: "
                "its metadata does not set is_parallelizable. `majorrl league` plays games of turns."
            )
        from pettingzoo.utils.conversions import aec_to_parallel

        return Shim(aec_to_parallel(env))
    if isinstance(env, gymnasium.Env) and not hasattr(env, "possible_agents"):
        return GymnasiumShim(env)
    if hasattr(env, "reset") and hasattr(env, "step") and not isinstance(env, type):
        if "ParallelEnv" in classes or hasattr(env, "possible_agents") or hasattr(env, "agents"):
            return Shim(env)
        if hasattr(env, "action_space") and not hasattr(env, "num_envs"):
            return GymnasiumShim(env)
    found = f"the class {env.__name__}" if isinstance(env, type) else f"a {type(env).__name__}"
    raise InputError(
        f"{task} returned {found}, not one PettingZoo, Gymnasium or RLlib environment, nor a BatchedEnv."
    )


def is_special(key: Hashable) -> bool:
    """RLlib's dicts hold such keys beside the agents."""
    return key in ("__all__", "__common__")


def _counted(results: Any, method: str, names: tuple[str, ...]) -> tuple[Any, ...]:
    several = isinstance(results, (tuple, list))
    if several and len(results) == len(names):
        if isinstance(results[-1], MAPPINGS):
            return tuple(results)
        if results[-1] is None:
            return (*results[:-1], {})
    found = (
        f"({', '.join(type(item).__name__ for item in results):.80})" if several else type(results).__name__
    )
    raise RunError(
        f"The environment's {method} must return ({', '.join(names)}), not {found}. "
        "The old Gym interface is not supported."
    )


def _ordered(agents: Iterable[Hashable]) -> list[Hashable]:
    """The order of a set of strings differs from one process to the next."""
    return sorted(agents, key=str) if isinstance(agents, set | frozenset) else list(agents)
