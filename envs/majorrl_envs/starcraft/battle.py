"""The program that plays one game through `smac` or `smacv2`. Any failure ends it, and it is replaced.

It is run as a script and imports nothing of ours, since there is one for each copy of the task.
"""

import json
import os
import random
import subprocess
import sys
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Any, NoReturn, TypedDict

import numpy as np

NO_OP, STOP = 0, 1  # the first is for the dead alone, and the second is always open to the living


class Frame(TypedDict):
    observations: np.ndarray  # [agent, feature]
    action_mask: np.ndarray  # [agent, action]
    state: np.ndarray  # [feature]


class Outcome(TypedDict):
    frame: Frame
    reward: float
    ended: bool
    timed_out: bool
    won: bool


class Battle:
    def __init__(self, package: str, settings: dict[str, Any]) -> None:
        module = import_module(f"{package}.env")
        settings = settings | {"continuing_episode": True}  # or a time-out looks like a defeat
        self.distributions: list[Any] = []  # of teams and starts
        if package == "smacv2":
            # The wrapper's own reset would retry without end, launching a game each time.
            wrapper = module.StarCraftCapabilityEnvWrapper(**settings)
            self.env, self.distributions = wrapper.env, list(wrapper.env_key_to_distribution_map.values())
        else:
            self.env = module.StarCraft2Env(**settings)
        # The packages' own recovery goes on with the dead game's units, or shrinks all later rewards.
        self.env.full_restart = _give_up
        self.bonuses = self.env.max_reward  # for the kills and the win, before the enemy's health is added

    def sizes(self) -> dict[str, int]:
        """Without launching the game."""
        info: dict[str, int] = self.env.get_env_info()
        return info

    def restart(self, seed: int) -> Frame:
        """Begin the first episode of this seed, launching the game if it is not running."""
        env, self.random = self.env, np.random.default_rng(seed)
        env._seed = int(self.random.integers(2**32))  # read at launch
        frame = self.begin()
        env._episode_count = 1  # while it is 0, each reset launches another game
        # Rewards are scaled by the first enemy team, whose health the packages may count several times.
        env.max_reward = self.bonuses + sum(one.health_max + one.shield_max for one in env.enemies.values())
        return frame

    def begin(self) -> Frame:
        # SMACv2 takes no seed for its own draws, which come from these two and from each distribution.
        random.seed(int(self.random.integers(2**32)))
        np.random.seed(int(self.random.integers(2**32)))
        drawn: dict[str, Any] = {}
        for distribution in self.distributions:
            _share_generator(distribution, self.random)
            drawn |= distribution.generate()
        observations, state = self.env.reset(drawn) if drawn else self.env.reset()
        return self._frame(observations, state)

    def step(self, actions: np.ndarray, repeat: int) -> Outcome:
        total = 0.0
        for _ in range(repeat):
            # A held action lapses when its target dies or leaves range.
            legal = self.action_mask[np.arange(len(actions)), actions]
            fallback = np.where(self.action_mask[:, NO_OP], NO_OP, STOP)
            reward, ended, info = self.env.step(np.where(legal, actions, fallback))
            total += reward
            frame = self._frame(self.env.get_obs(), self.env.get_state())  # once: v2's has side effects
            if ended:
                break
        return Outcome(
            frame=frame, reward=total, ended=ended, timed_out="episode_limit" in info, won=info["battle_won"]
        )

    def _frame(self, observations: list[np.ndarray], state: np.ndarray) -> Frame:
        self.action_mask = np.array(self.env.get_avail_actions(), bool)
        return Frame(
            observations=np.array(observations, np.float32),
            action_mask=self.action_mask,
            state=np.array(state, np.float32),
        )


def _give_up() -> NoReturn:
    raise ConnectionError(f"Lost the game: {sys.exception()}")


def _share_generator(distribution: Any, generator: np.random.Generator) -> None:
    distribution.rng = generator
    for part in vars(distribution).values():
        if hasattr(part, "generate"):
            _share_generator(part, generator)


def start_watchdog(folder: str) -> None:
    """When the owner's end of standard input closes, kill this process group and so the game.

    It is a process apart, because Ray kills a worker's children along with it, but not their children.
    """
    script = 'read -r line; kill -s KILL -- "-$1"; rm -rf "$2"'
    subprocess.Popen(["/bin/sh", "-c", script, "watchdog", str(os.getpid()), folder], start_new_session=True)


def serve(descriptor: str, folder: str, package: str, settings: str) -> None:
    start_watchdog(folder)
    owner, battle = Connection(int(descriptor)), Battle(package, json.loads(settings))
    while True:
        method, arguments = owner.recv()
        owner.send(getattr(battle, method)(*arguments))


if __name__ == "__main__":
    try:
        serve(*sys.argv[1:])
    except Exception as error:
        print(f"{type(error).__name__}: {error}", flush=True)
    os._exit(1)  # the packages' exit handlers would wait on a game that may be stuck
