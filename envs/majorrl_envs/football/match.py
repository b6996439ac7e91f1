"""One match on the engine, under the rules that gfootball's Python layer adds to it."""

import math
from collections.abc import Sequence
from typing import Any

import gfootball_engine as engine
import numpy as np

from majorrl_envs.football.features import ACTIONS, GOAL, NOBODY, STICKY
from majorrl_envs.football.scenario import scenario_config
from majorrl_envs.football.seats import Seats
from majorrl_envs.football.tasks import Football

BUTTONS = {name: int(getattr(engine.e_BackendAction, name)) for name in ACTIONS}
ENGINE_SEEDS = 2**31
OUR_TEAM, OUR_SIDE = 0, True
OPEN_PLAY = int(engine.e_GameMode.e_GameMode_Normal)
CHECKPOINTS = [0.99 - 0.8 / 9 * index for index in range(10)]  # distances from the goal
CHECKPOINT_REWARD = 0.1
PATIENCE, TURN_ABOUT = 20, 30  # steps of waiting for a set piece

# An engine is slow to start and never frees its memory, so a closed match leaves it for the next.
_spare_engines: list[Any] = []


class Match:
    def __init__(self, task: Football) -> None:
        self._task, self._agents = task, len(task.own_players)
        self._engine = _spare_engines.pop() if _spare_engines else _start_engine()

    def seed(self, seed: int) -> None:
        self._seeds = np.random.default_rng(seed)

    def kick_off(self) -> None:
        self._rules = scenario_config(self._task, int(self._seeds.integers(ENGINE_SEEDS)))
        self._engine.reset(self._rules, False)
        self._seats = Seats(self._task.own_players)
        self._await_play()
        self._collected = [0] * self._agents  # checkpoints, by controller
        self._waited = self.lead = 0
        self._was_open, self._last_owner = False, NOBODY
        self.decided = self.ended = False

    def tick(self, actions: Sequence[int]) -> list[float]:
        """Play a tenth of a second, and give each agent's reward."""
        controllers = self._seats.controllers
        for controller, action in zip(controllers, actions, strict=True):
            name = ACTIONS[action] if self._waited < PATIENCE else self._forced_action(controller)
            self._engine.perform_action(BUTTONS[name], OUR_SIDE, controller)
        self._engine.step()
        self._await_play()
        goals = self._referee()
        if self._task.rewards == "scoring":
            return [goals] * self._agents
        return [goals + self._checkpoint_reward(controller, goals) for controller in controllers]

    def pitch(self, at_whistle: bool = False) -> tuple[Any, ...]:
        """This match's row of each field of a `Pitch`. `at_whistle` is before play was set up again."""
        info, held = self._whistled if at_whistle else self._info, self._engine.sticky_action_state
        place, motion = info.ball_position, info.ball_direction
        shown = STICKY if self._task.observation == "egocentric" else ()
        return (
            _team(info.left_team),
            _team(info.right_team),
            (place[0], place[1], place[2], motion[0], motion[1], motion[2]),
            info.ball_owned_team,
            self._dribbler,
            int(info.game_mode),
            self._seats.players,
            [[held(BUTTONS[name], OUR_SIDE, seat) for name in shown] for seat in self._seats.controllers],
        )

    def close(self) -> None:
        _spare_engines.append(self._engine)

    def _await_play(self) -> None:
        # get_info describes whichever engine was used last, so it must follow a call to this one.
        info = self._whistled = self._engine.get_info()
        while not info.is_in_play:
            self._engine.step()
            info = self._engine.get_info()
        controllers = info.left_controllers
        self._controlled = [controllers[index].controlled_player for index in range(self._agents)]
        self._seats.follow(self._controlled)
        self._dribbler = info.ball_owned_player if info.ball_owned_team == OUR_TEAM else NOBODY
        self._info = info

    def _referee(self) -> int:
        """Decide whether the episode is over, and give the change in our lead."""
        info, rules = self._info, self._rules
        is_open, owner = info.game_mode == OPEN_PLAY, info.ball_owned_team
        turnover = NOBODY not in (owner, self._last_owner) and owner != self._last_owner
        self.decided = (
            (rules.end_episode_on_score and info.left_goals + info.right_goals > 0)
            or (rules.end_episode_on_out_of_play and self._was_open and not is_open)
            or (rules.end_episode_on_possession_change and turnover)
        )
        self.ended = self.decided or info.step >= rules.game_duration
        self._was_open, self._waited = is_open, 0 if is_open else self._waited + 1
        if owner != NOBODY:
            self._last_owner = owner
        goals: int = info.left_goals - info.right_goals - self.lead
        self.lead += goals
        return goals

    def _forced_action(self, controller: int) -> str:
        """A team that sits on a set piece is made to take it."""
        if self._waited == PATIENCE:
            return "short_pass"
        if not self._has_ball(controller):
            return "idle"
        return "right" if self._waited < TURN_ABOUT else "left"

    def _checkpoint_reward(self, controller: int, goals: int) -> float:
        """A checkpoint pays each controller once: when it dribbles that near, or else at a goal."""
        before = self._collected[controller]
        if goals > 0:
            self._collected[controller] = len(CHECKPOINTS)
        elif self._has_ball(controller):
            ball = self._info.ball_position
            distance = math.dist((ball[0], ball[1]), GOAL)
            self._collected[controller] = max(before, sum(distance <= ring for ring in CHECKPOINTS))
        return CHECKPOINT_REWARD * (self._collected[controller] - before)

    def _has_ball(self, controller: int) -> bool:
        return bool(self._controlled[controller] == self._dribbler != NOBODY)


def _start_engine() -> Any:
    game = engine.GameEnv()
    # Nothing is drawn, but the screen takes memory all the same.
    game.game_config.render_resolution_x, game.game_config.render_resolution_y = 64, 36
    game.start_game()
    return game


def _team(players: Any) -> list[tuple[float, float, float, float]]:
    rows = []
    for index in range(len(players)):  # iterating would end in a C++ exception, which is slow
        player = players[index]
        place, motion = player.position, player.direction
        rows.append((place[0], place[1], motion[0], motion[1]))
    return rows
