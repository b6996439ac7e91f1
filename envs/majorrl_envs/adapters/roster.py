"""Who is in an episode, who acts next, and how it ended."""

from collections.abc import Hashable

from majorrl_envs.adapters.libraries import ByAgent, Shim

ALL = "__all__"


class Roster:
    """Each change makes new collections, so an old one can be kept and compared."""

    def __init__(self, shim: Shim, team_size: int, observations: ByAgent) -> None:
        self._shim, self._team_size = shim, team_size
        self.acting: list[Hashable] = []
        self.inside: set[Hashable] = set()  # acting, or waiting for a turn
        self.seen: set[Hashable] = set()  # observed at some time
        self.cut_short: set[Hashable] = set()  # the last agents, where a time limit ended their episode
        self.ended = False
        self._done: set[Hashable] = set()
        self._renew(observations, set())

    def update(self, observations: ByAgent, terminations: ByAgent, truncations: ByAgent) -> bool:
        """Take in a step, and tell whether it may have changed anything."""
        flagged = any(terminations.values()) or any(truncations.values())
        if not flagged and self._shim.asked(observations) == self.acting:
            return False
        done = {agent for flags in (terminations, truncations) for agent, flag in flags.items() if flag}
        last = self.inside
        self._renew(observations, done)
        more_may_come = self._shim.takes_turns and ALL in terminations and len(self._done) < self._team_size
        self.ended = ALL in done or not (self.inside or more_may_come)
        if self.ended:
            self.acting, self.inside = [], set()
            self.cut_short = {
                agent
                for agent in last
                if (truncations.get(agent) or truncations.get(ALL))
                and not terminations.get(agent, terminations.get(ALL))
            }
        return True

    def _renew(self, observations: ByAgent, done: set[Hashable]) -> None:
        """An agent that was done may stay listed. It is back only once it is observed again."""
        self._done |= done
        asked = self._shim.asked(observations)
        self.acting = [
            agent for agent in asked if agent not in (done if agent in observations else self._done)
        ]
        self._done.difference_update(self.acting)
        self.seen = self.seen.union(self.acting)
        waiting = (
            self.inside.union(getattr(self._shim.env, "agents", ())) if self._shim.takes_turns else set()
        )
        self.inside = (waiting - self._done).union(self.acting)
