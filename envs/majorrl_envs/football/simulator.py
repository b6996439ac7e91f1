"""Matches in one process, stepped one after another behind the batched contract."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from jaxtyping import Float, Int, Shaped

from majorrl_envs.contract import Picture, Transition, View
from majorrl_envs.errors import InputError
from majorrl_envs.football.features import ACTIONS, Pitch, observe
from majorrl_envs.football.match import Match
from majorrl_envs.football.tasks import Football
from majorrl_envs.spec import Spec


class FootballSimulator:
    tick_rate = 10

    def __init__(self, task: Football, spec: Spec, count: int) -> None:
        self.spec, self._task = spec, task
        self._matches = [Match(task) for _ in range(count)]
        self._just_ended: dict[Match, tuple[Any, ...]] = {}

    def reset(self, seeds: Int[np.ndarray, "env"], options: Mapping[str, Any] | None = None) -> View:
        if options:
            raise InputError(f"Football's reset takes no options, but got {', '.join(options)}.")
        for match, seed in zip(self._matches, seeds.tolist(), strict=True):
            match.seed(seed)
            match.kick_off()
        self._just_ended = {}
        return self._view(self._matches)

    def step(self, actions: Float[np.ndarray, "env agent slot"], repeat: int = 1) -> Transition:
        rewards = np.zeros(actions.shape[:2])
        for match, held, paid in zip(
            self._matches, actions[..., 0].astype(int).tolist(), rewards, strict=True
        ):
            for _ in range(repeat):
                paid += match.tick(held)
                if match.ended:
                    break
        ended, decided, ahead = np.array([(m.ended, m.decided, m.lead > 0) for m in self._matches]).T
        over = [match for match in self._matches if match.ended]
        final = self._view(over) if over else None
        self._just_ended = {match: match.pitch(at_whistle=True) for match in over}
        for match in over:
            match.kick_off()
        return Transition(
            view=self._view(self._matches),
            rewards=rewards,
            terminated=decided[:, None].repeat(len(self.spec.agents), axis=1),
            ended=ended,
            truncated=ended & ~decided,
            final=final,
            won=ended & ahead,
        )

    def render(self, copy: int = 0) -> Picture:
        from majorrl_envs.football.picture import draw

        match = self._matches[copy]
        return draw(Pitch(*map(np.array, self._just_ended.get(match) or match.pitch())))

    def state_dict(self) -> dict[str, Shaped[np.ndarray, "env ..."]]:
        return {}

    def load_state_dict(self, state: Mapping[str, Shaped[np.ndarray, "env ..."]]) -> View:
        raise InputError("A football match cannot be restored. Call reset.")

    def close(self) -> None:
        while self._matches:
            self._matches.pop().close()

    def _view(self, matches: list[Match]) -> View:
        pitch = Pitch(*map(np.array, zip(*(match.pitch() for match in matches), strict=True)))
        team = pitch.players.shape
        return View(
            observations={"vector": observe(self._task.observation, pitch)},
            present=np.ones(team, dtype=bool),
            acting=np.ones(team, dtype=bool),
            action_mask=np.ones((*team, len(ACTIONS)), dtype=bool),
            state=np.zeros((len(matches), 0), np.float32),
            info={"player": pitch.players},
        )
