"""One copy of a task, whose game is replaced when it fails."""

import logging

import numpy as np
from jaxtyping import Int

from majorrl_envs.errors import RunError
from majorrl_envs.starcraft.battle import Frame, Outcome
from majorrl_envs.starcraft.process import BattleProcess, GameError, Setup

MOST_FAILURES = 5  # with no whole episode between them

log = logging.getLogger(__name__)


class Game:
    """Calls come in pairs, a request and the wait for its result, so that all copies can work at once."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._process = BattleProcess(setup)
        self._failures = 0

    @property
    def ready(self) -> bool:
        """False once it is closed, has failed, or the wait for it was interrupted."""
        return self._process.ready

    def request_restart(self, seed: int) -> None:
        if not self.ready:
            self._process.close()
            self._process = BattleProcess(self._setup)
        self._seed, self._seed_is_spent = seed, False
        self._process.ask("restart", seed)

    def first_frame(self) -> Frame:
        """Of the episode that follows a restart, or a step that ended or failed."""
        while True:
            try:
                frame: Frame = self._process.answer()
                return frame
            except GameError as error:
                self._recover(error)

    def request_step(self, actions: Int[np.ndarray, "agent"], repeat: int) -> None:
        self._seed_is_spent = True
        self._process.ask("step", actions, repeat)

    def outcome(self) -> Outcome | None:
        """None if the game failed."""
        try:
            outcome: Outcome = self._process.answer()
        except GameError as error:
            self._recover(error)
            return None
        if outcome["ended"]:
            self._failures = 0
            self._process.ask("begin")
        return outcome

    def close(self) -> None:
        self._process.close()

    def _recover(self, error: GameError) -> None:
        self._failures += 1
        if self._failures >= MOST_FAILURES:
            self.close()
            raise RunError(
                f"StarCraft II failed {self._failures} times without finishing an episode. "
                f"The last time: {error}"
            )
        log.warning("StarCraft II failed and is being restarted. %s", error)
        if self._seed_is_spent or self._failures > 1:  # or it would replay the episodes that led here
            self._seed = int(np.random.default_rng([self._seed, 1]).integers(2**63))
        self.request_restart(self._seed)
