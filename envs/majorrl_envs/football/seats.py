"""Which of the engine's controllers each agent holds."""

from collections.abc import Sequence


class Seats:
    """The engine deals players to controllers anew at each stoppage, and moves control towards the ball.

    Agents follow players, not controllers: an agent has its own player whenever he is controlled at all,
    and otherwise keeps its stand-in for as long as it can.
    """

    def __init__(self, own: Sequence[int]) -> None:
        self._own = self.players = own  # by agent
        self._controlled: Sequence[int] = ()

    def follow(self, controlled: Sequence[int]) -> None:
        """Take note of each controller's player."""
        if controlled == self._controlled:
            return
        free = dict(enumerate(controlled))
        taken: dict[int, int] = {}
        for wishes in (self._own, self.players):
            for agent, wish in enumerate(wishes):
                if agent not in taken and wish in free.values():
                    taken[agent] = next(controller for controller in free if free[controller] == wish)
                    del free[taken[agent]]
        spare = iter(free)
        self.controllers = [
            taken[agent] if agent in taken else next(spare) for agent in range(len(controlled))
        ]
        self.players = [controlled[controller] for controller in self.controllers]
        self._controlled = controlled
