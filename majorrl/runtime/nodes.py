"""Which nodes can be relied on. Ray itself takes a minute to give up on one that is cut off."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import ray
from ray.cloudpickle import register_pickle_by_value
from ray.exceptions import RayError, RuntimeEnvSetupError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from majorrl.errors import InputError
from majorrl.runtime import sentry
from majorrl.runtime.failures import last_line
from majorrl.runtime.sentry import NEEDED, OURS, Process, Sentry

SILENT_ROUNDS = 12  # rounds and not seconds, so that a driver that was itself paused blames nobody
IDLE_ROUNDS = 60  # after which a node without our actors loses its sentry, and an autoscaler may take it
CHECKING_SECONDS = 10.0

log = logging.getLogger("majorrl")
register_pickle_by_value(sentry)  # type: ignore[no-untyped-call]


@dataclass
class Node:
    id: str
    name: str
    cpus: float
    gpus: float
    memory: float
    is_spot: bool
    used_in: int  # the last round in which it had an actor of ours
    fault: str | None = None  # why the run cannot use it
    sentry: Any = None
    question: "ray.ObjectRef[Any] | None" = None
    asked_in: int = 0
    heard_in: int | None = None  # the round of the last question that it answered; None before the first


class Nodes:
    """Each has a sentry, which is asked something in every round. An embedded Ray needs none."""

    def __init__(self, task: str, prefix: str, is_embedded: bool) -> None:
        self.task, self.prefix, self.is_embedded = task, prefix, is_embedded
        self.own = str(ray.get_runtime_context().get_node_id())
        self.alive: dict[str, Node] = {}
        self.round = 0
        self._count()

    def __iter__(self) -> Iterator[Node]:
        """Those that are not lost, though some may be too new to have been checked."""
        return (node for node in self.alive.values() if not self.is_lost(node.id))

    @property
    def shunned(self) -> list[str]:
        """Those that are lost to the run, and on which Ray would still place actors."""
        return sorted(filter(self.is_lost, self.alive))

    def is_lost(self, identity: str) -> bool:
        node = self.alive.get(identity)
        return identity != self.own and (node is None or bool(node.fault) or self._is_silent(node))

    def is_checked(self, identity: str) -> bool:
        return self.has_answered_since(identity, -1) and not self.is_lost(identity)

    def has_answered_since(self, identity: str, past_round: int) -> bool:
        node = self.alive.get(identity)
        return self.is_embedded or bool(node and node.heard_in is not None and node.heard_in > past_round)

    def check(self) -> None:
        """At the start, so that a mismatch is named before it causes something obscure."""
        self._listen(CHECKING_SECONDS)
        for node in self.alive.values():
            if node.fault:
                raise InputError(node.fault)

    def make_round(self, actors: Mapping[str, list[Process]]) -> list[Process]:
        """Never waits. Returns those of the actors, given by node, that were found stopped and ended."""
        if self.is_embedded:
            return Sentry().end_stopped(actors.get(self.own, []))
        before, ended = list(self), self._listen(0)
        self.round += 1
        self._count()
        for node in self.alive.values():
            node.used_in = self.round if node.id in actors else node.used_in
            self._ask(node, actors.get(node.id, []))
        for node in before:
            if node.fault and node.id == self.own:
                raise InputError(node.fault)
            if self.is_lost(node.id):
                log.warning(
                    "%s", f"{node.fault} Going on without it." if node.fault else f"Node {node.name} is lost."
                )
        return ended

    def close(self) -> None:
        for node in self.alive.values():
            self._recall(node)

    def _is_silent(self, node: Node) -> bool:
        return node.heard_in is not None and self.round - node.heard_in > SILENT_ROUNDS

    def _ask(self, node: Node, actors: list[Process]) -> None:
        if node.fault:
            self._recall(node)
        elif node.question:
            if node.heard_in == self.round - SILENT_ROUNDS - 1:  # perhaps only its sentry is stuck
                self._post(node)
        elif self.is_checked(node.id) and self.round - node.used_in > IDLE_ROUNDS:
            self._recall(node)
            node.heard_in = self.round
        elif node.sentry:
            node.question, node.asked_in = node.sentry.end_stopped.remote(actors), self.round
        else:
            self._post(node)

    def _listen(self, seconds: float) -> list[Process]:
        asked = {node.question: node for node in self.alive.values() if node.question}
        ended = []
        for question in ray.wait(list(asked), num_returns=len(asked), timeout=seconds)[0] if asked else ():
            node = asked[question]
            try:
                answer = ray.get(question)
            except RayError as error:
                if isinstance(error, RuntimeEnvSetupError):
                    node.fault = f"Node {node.name} cannot set up the job's runtime env: {last_line(error)}"
                self._recall(node)
                continue
            if isinstance(answer, dict):
                node.fault = self._mismatch(node, answer)
            else:
                ended += answer
            # A first answer may be long in coming, while a runtime env installs.
            node.question, node.heard_in = None, self.round if node.heard_in is None else node.asked_in
        return ended

    @cached_property
    def _versions(self) -> dict[str, str]:
        return Sentry().versions(self.task)

    def _mismatch(self, node: Node, versions: dict[str, str]) -> str | None:
        names = self._versions if node.cpus else (*OURS, *NEEDED)
        wrong = [name for name in names if versions[name] != self._versions[name]]
        pairs = "; ".join(
            f"{name} is {versions[name]} there and {self._versions[name]} here" for name in wrong
        )
        return (
            f"Node {node.name} differs from this one: {pairs}. Install the same on each." if wrong else None
        )

    def _count(self) -> None:
        listed = {one["NodeID"]: one for one in ray.nodes() if one["Alive"]}  # type: ignore[no-untyped-call]
        self.alive = {key: self.alive.get(key) or self._meet(one) for key, one in listed.items()}

    def _meet(self, listed: Mapping[str, Any]) -> Node:
        offer = listed["Resources"]
        node = Node(
            id=listed["NodeID"],
            name=f"{listed['NodeName']} ({listed['NodeID'][:8]})",
            cpus=offer.get("CPU", 0),
            gpus=offer.get("GPU", 0),
            memory=offer.get("memory", 0) + offer.get("object_store_memory", 0),
            is_spot=listed["Labels"].get("ray.io/market-type") == "spot",
            used_in=self.round,
        )
        if not self.is_embedded:
            self._post(node)
        return node

    def _post(self, node: Node) -> None:
        self._recall(node)
        shell: Any = ray.remote(Sentry)
        node.sentry = shell.options(
            name=f"{self.prefix}/sentry-{node.id[:8]}.{self.round}",
            num_cpus=0,
            scheduling_strategy=NodeAffinitySchedulingStrategy(node.id, soft=False),
        ).remote()
        node.question, node.asked_in = node.sentry.versions.remote(self.task), self.round

    def _recall(self, node: Node) -> None:
        if node.sentry:
            ray.kill(node.sentry)
        node.sentry = node.question = None
