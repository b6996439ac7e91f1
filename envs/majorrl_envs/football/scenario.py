"""Runs gfootball's scenario files without importing gfootball, which would load gym and OpenCV."""

import sys
from functools import cache
from importlib import import_module
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

import gfootball_engine as engine

from majorrl_envs.football.tasks import Football

PACKAGE = "_gfootball_scenarios"


def scenario_config(task: Football, seed: int) -> Any:
    """The engine's settings for one episode."""
    builder = Builder(episode=seed // 2 % 2)  # in full games, its parity says who kicks off
    _scenario_file(task.scenario).build_scenario(builder)
    config = builder.config()
    config.left_agents, config.right_agents = len(task.own_players), 0
    if not task.switching:
        for player in range(task.own_players.start):
            config.left_team[player].controllable = False
    config.game_engine_random_seed = seed
    config.reverse_team_processing = bool(seed % 2)  # so that neither team always moves first
    return config


class Builder:
    """What a scenario file calls, by gfootball's names."""

    def __init__(self, episode: int) -> None:
        self._episode, self._config = episode, engine.ScenarioConfig.make()
        self._team = self._config.left_team

    def config(self) -> Any:
        return self._config

    def EpisodeNumber(self) -> int:
        return self._episode

    def SetBallPosition(self, x: float, y: float) -> None:
        self._config.ball_position[0], self._config.ball_position[1] = x, y

    def SetTeam(self, team: int) -> None:
        self._team = self._config.left_team if team == engine.e_Team.e_Left else self._config.right_team

    def AddPlayer(self, x: float, y: float, role: int, lazy: bool = False, controllable: bool = True) -> None:
        self._team.append(engine.FormationEntry(x, y, role, lazy, controllable))


@cache
def _scenario_file(scenario: str) -> ModuleType:
    if PACKAGE not in sys.modules:
        installed: Any = find_spec("gfootball")
        spec: Any = spec_from_file_location(PACKAGE, Path(installed.origin).parent / "scenarios/__init__.py")
        sys.modules[PACKAGE] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[PACKAGE])
    return import_module(f"{PACKAGE}.{scenario}")
