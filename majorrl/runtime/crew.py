"""The actors that play and learn, each of which can be replaced by a new one."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import ray

from majorrl.errors import RunError
from majorrl.runtime.waiting import LostError, gather

CRASHES = 3  # with no iteration finished between them, stop the run

log = logging.getLogger("majorrl")


class Post:
    """A role's place in the run. `actor` is whoever fills it now."""

    def __init__(self, title: str, shell: Any, arguments: tuple[Any, ...], cleanup: ExitStack) -> None:
        self.title, self.shell, self.arguments = title, shell, arguments
        self._fill()
        cleanup.callback(lambda: ray.kill(self.actor))

    def replace(self) -> None:
        ray.kill(self.actor)
        self._fill()

    def is_alive(self) -> bool:
        """Answers once the actor has done what it was asked before."""
        try:
            gather([self.actor.node.remote()], f"{self.title} to answer")
        except LostError:
            return False
        return True

    def node(self) -> str | None:
        """Where it started, if it ever did."""
        try:
            return str(gather([self._node], f"{self.title} to start")[0])
        except LostError:
            return None

    def _fill(self) -> None:
        self.actor = self.shell.remote(Path.cwd(), *self.arguments)
        self._node = self.actor.node.remote()


class Crew:
    def __init__(self, learner: Post, workers: Sequence[Post]) -> None:
        self.learner, self.workers = learner, workers
        self.posts = [learner, *workers]
        self.crashes: list[set[str | None]] = []  # the nodes of those who died in each

    def replace_the_dead(self, error: LostError) -> list[Post]:
        """Returns their posts. If all live, it was a result that was lost, and none can be relied on."""
        dead = [post for post in self.posts if not post.is_alive()] or self.posts
        self.crashes.append({post.node() for post in dead})
        gone = {node["NodeID"] for node in ray.nodes() if not node["Alive"]}  # type: ignore[no-untyped-call]
        titles = ", ".join(post.title for post in dead)
        if sum(not nodes & gone for nodes in self.crashes) >= CRASHES:  # a lost node is no fault of the run
            raise RunError(
                f"Stopping after {CRASHES} crashes in a row, the last in {titles}. {error}"
            ) from error
        log.warning("Replacing %s. %s", titles, error)
        for post in dead:
            post.replace()
        return dead
