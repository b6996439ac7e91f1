"""The league manager as an actor."""

from collections.abc import Callable
from typing import Any

from majorrl.league.league import League
from majorrl.runtime.base import Manager
from majorrl.runtime.crew import Crew
from majorrl.runtime.posts import Post


class ManagerActor(Manager):
    """Each change comes back with the whole league. A new actor begins from that, and gets the call again."""

    def __init__(self, league: League, crew: Crew, hire: Callable[[int], Any]) -> None:
        super().__init__(league)
        self.crew = crew
        self.post = Post("the league manager", hire, lambda: iter([("start", self.league)]))
        crew.posts.append(self.post)

    def ask[Answer](self, method: Callable[..., Answer], *arguments: Any) -> Answer:
        answer: Answer = self._call("ask", method, *arguments)
        return answer

    def tell(self, method: Callable[..., None], *arguments: Any) -> None:
        self.league = League.from_state(self.league.config, self._call("tell", method, *arguments))

    def _call(self, *message: Any) -> Any:
        (answer,) = self.crew.ask([self.post.call(*message)], self.post.title)
        self.crew.absolve(self.post)
        return answer
