"""The choice of an opponent and of both characters."""

import numpy as np

from majorrl.errors import InputError
from majorrl.viewing.rivals import Rivals
from majorrl_envs.errors import unknown

ROWS = YOURS, OPPONENT, THEIRS = "Your character", "Opponent", "Its character"
ANY = "(any)"


class Menu:
    def __init__(self, rivals: Rivals, against: str | None, yours: str | None, theirs: str | None) -> None:
        self._rivals, self.row = rivals, YOURS
        against = rivals.usual if against is None else against
        if against not in rivals.by_name:
            raise unknown("opponent", against, rivals.by_name)
        for name in (yours, theirs):
            if name is not None and name not in rivals.characters:
                raise unknown("character", name, rivals.characters)
        self.chosen = {YOURS: yours or rivals.characters[0], OPPONENT: against}
        self.chosen[THEIRS] = theirs or self.options(THEIRS)[0]
        if self.chosen[THEIRS] not in self.options(THEIRS):
            raise InputError(
                f"{against} plays only {', '.join(rivals.by_name[against].characters)}, and not {theirs}."
            )

    def options(self, row: str) -> list[str]:
        if row == OPPONENT:
            return list(self._rivals.by_name)
        names = (
            self._rivals.characters
            if row == YOURS
            else self._rivals.by_name[self.chosen[OPPONENT]].characters
        )
        return [ANY, *names] if len(names) > 1 else list(names)

    def move(self, down: int, right: int) -> None:
        self.row = row = ROWS[(ROWS.index(self.row) + down) % len(ROWS)]
        options = self.options(row)
        self.chosen[row] = options[(options.index(self.chosen[row]) + right) % len(options)]
        if self.chosen[THEIRS] not in self.options(THEIRS):
            self.chosen[THEIRS] = self.options(THEIRS)[0]

    def characters(self, random: np.random.Generator) -> list[str]:
        """For one match: the person's, and then the opponent's."""
        return [
            str(random.choice(self.options(row)[1:])) if self.chosen[row] == ANY else self.chosen[row]
            for row in (YOURS, THEIRS)
        ]
