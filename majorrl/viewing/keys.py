"""From keys, by pygame's names for them, to Arena's actions."""

import numpy as np
from jaxtyping import Bool

from majorrl_envs.arena import terms as t

BUTTONS = dict(zip(("j", "k", "l", "space", "u", "i", "o", "n", "m"), t.BUTTONS, strict=True))
# Rightward and upward on the screen.
DIRECTIONS = {"left": (-1, 0), "right": (1, 0), "up": (0, 1), "down": (0, -1)}
DIRECTIONS |= dict(zip("adws", DIRECTIONS.values(), strict=True))
WALKS = {  # by ahead and aside
    (0, 0): t.IDLE,
    (1, 0): t.FORWARD,
    (1, 1): t.FORWARD_UP,
    (0, 1): t.UP,
    (-1, 1): t.BACK_UP,
    (-1, 0): t.BACK,
    (-1, -1): t.BACK_DOWN,
    (0, -1): t.DOWN,
    (1, -1): t.FORWARD_DOWN,
}
PATIENCE = 3  # ticks for which a tapped button waits to become legal


class Keyboard:
    """A tap is often shorter than a tick, so it is kept for the next. A held key acts again and again."""

    def __init__(self) -> None:
        self.held: list[str] = []  # the latest first
        self._tapped: dict[str, int] = {}  # the ticks that each may still wait

    def press(self, key: str) -> None:
        self.release(key)
        self.held.insert(0, key)
        self._tapped = {key: 0} | self._tapped | {key: PATIENCE if key in BUTTONS else 1}

    def release(self, key: str) -> None:
        self.held = [other for other in self.held if other != key]

    def forget_taps(self) -> None:
        self._tapped = {}

    def action(self, facing: int, legal: Bool[np.ndarray, "action"]) -> int:
        """For one tick: the latest button that is legal, or else a walk."""
        keys = list(dict.fromkeys([*self._tapped, *self.held]))
        self._tapped = {key: ticks - 1 for key, ticks in self._tapped.items() if ticks > 1}
        for key in keys:
            if key in BUTTONS and legal[action := t.ACTIONS.index(BUTTONS[key])]:
                self._tapped.pop(key, None)
                return action
        right, up = np.sign(np.sum([(0, 0), *(DIRECTIONS.get(key, (0, 0)) for key in keys)], axis=0))
        walk = WALKS[right * facing, up]
        return walk if legal[walk] else t.IDLE
