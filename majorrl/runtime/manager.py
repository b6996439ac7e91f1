"""The league manager as a named actor, which returns if it dies."""

import logging
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import ray
from ray.exceptions import RayActorError

from majorrl.errors import RunError
from majorrl.league.league import League
from majorrl.runtime.actors import LeagueManager
from majorrl.runtime.base import Answer, Manager
from majorrl.runtime.waiting import gather

NAMESPACE = "majorrl"
ATTEMPTS = 3  # at one call

log = logging.getLogger("majorrl")


class ManagerActor(Manager):
    """Each change comes back with the whole league. A new actor begins from that, and gets the call again."""

    def __init__(self, league: League, name: str, cleanup: ExitStack) -> None:
        super().__init__(league)
        self.name = name
        self._create()
        cleanup.callback(lambda: ray.kill(self.actor))

    def ask(self, method: Callable[..., Answer], *arguments: Any) -> Answer:
        answer: Answer = self._call("ask", method, arguments)
        return answer

    def tell(self, method: Callable[..., None], *arguments: Any) -> None:
        self.league = League.from_state(self.league.config, self._call("tell", method, arguments))

    def _call(self, how: str, method: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        attempts_left = ATTEMPTS
        while True:
            attempts_left -= 1
            try:
                return gather([getattr(self.actor, how).remote(method, *arguments)], "the league manager")[0]
            except RunError as error:
                if not (attempts_left and isinstance(error.__cause__, RayActorError)):
                    raise
                log.warning("The league manager died. A new one takes over where it was.")
                ray.kill(self.actor)  # which frees its name
                self._create()

    def _create(self) -> None:
        shell: Any = ray.remote(LeagueManager)
        self.actor = shell.options(name=self.name, namespace=NAMESPACE, num_cpus=0).remote(self.league)
