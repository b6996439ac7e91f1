"""A person's matches, from the menu to the last rematch. It knows keys and ticks, and no window."""

from typing import Any, Literal

import numpy as np

from majorrl.viewing.keys import DIRECTIONS, Keyboard
from majorrl.viewing.menu import OPPONENT, Menu
from majorrl.viewing.rivals import Rivals
from majorrl.viewing.shows import RESULTS
from majorrl_envs.arena.terms import IDLE, TICK_RATE

Phase = Literal["menu", "ready", "fight", "paused", "over", "closed"]

ENTER, ESCAPE, PAUSE = ("return", "enter"), "escape", "p"


class Sitting:
    _waited: int  # ticks before this match
    _ticks: int  # and in it

    def __init__(self, rivals: Rivals, menu: Menu, seed: int | None) -> None:
        self.rivals, self.menu, self.keyboard = rivals, menu, Keyboard()
        self.phase: Phase = "menu"
        self.matches: list[dict[str, Any]] = []  # those that were fought to the end
        self._random = np.random.default_rng(seed)
        self._line_up()
        rivals.advance(IDLE)  # the first tick loads the game's compiled code, which would stall a fight
        self._line_up()

    def score(self) -> dict[str, int]:
        results = [match["result"] for match in self.matches]
        return {result: results.count(result) for result in ("won", "lost", "drew")}

    def press(self, key: str) -> None:
        self.keyboard.press(key)
        if key == ESCAPE:
            self.phase = "closed" if self.phase in ("menu", "closed") else "menu"
            self._line_up()
        elif key in ENTER and self.phase in ("menu", "over"):
            if self.phase == "over":
                self._line_up()
            self.phase = "ready"
        elif key == PAUSE and self.phase in ("fight", "paused"):
            self.phase = "paused" if self.phase == "fight" else "fight"
            self.keyboard.forget_taps()
        elif key in DIRECTIONS and self.phase == "menu":
            right, up = DIRECTIONS[key]
            self.menu.move(-up, right)
            if right:
                self._line_up()

    def tick(self) -> None:
        if self.phase == "ready":
            self._waited += 1
            self.keyboard.forget_taps()
            self.phase = "fight" if self._waited >= TICK_RATE else "ready"
        elif self.phase == "fight":
            game, self._ticks = self.rivals.game, self._ticks + 1
            action = self.keyboard.action(game.fighter(0, 0)["facing"], game.view().action_mask[0, 0])
            if (result := self.rivals.advance(action)) is not None:
                self.matches.append(self._match | {"result": RESULTS[result], "ticks": self._ticks})
                self.phase = "over"

    def _line_up(self) -> None:
        rival, names = self.menu.chosen[OPPONENT], self.menu.characters(self._random)
        self.rivals.begin(
            rival, [*map(self.rivals.characters.index, names)], int(self._random.integers(2**62))
        )
        self._match = {"character": names[0], "opponent": rival, "opponent_character": names[1]}
        self._waited = self._ticks = 0
