"""Which nodes can be relied on. Ray itself takes a minute to give up on one that is cut off."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import ray
from ray.cloudpickle import register_pickle_by_value
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from majorrl.errors import InputError
from majorrl.runtime import sentry
from majorrl.runtime.sentry import Process, Sentry

SILENT_ROUNDS = 12  # rounds and not seconds, so that a driver that was itself paused blames nobody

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

    def is_lost(self, identity: str) -> bool:
        node = self.alive.get(identity)
        return node is None or (node.heard_in is not None and self.round - node.heard_in > SILENT_ROUNDS)

    def is_checked(self, identity: str) -> bool:
        return self.has_answered_since(identity, -1) and not self.is_lost(identity)

    def has_answered_since(self, identity: str, past_round: int) -> bool:
        node = self.alive.get(identity)
        return self.is_embedded or bool(node and node.heard_in is not None and node.heard_in > past_round)

    def name_of(self, identity: str) -> str:
        return self.alive[identity].name if identity in self.alive else identity[:8]

    def make_round(self, actors: Mapping[str, list[Process]]) -> list[Process]:
        """Never waits. Returns those of the actors, given by node, that were found stopped and ended."""
        if self.is_embedded:
            return Sentry().end_stopped(actors.get(self.own, []))
        before = {node.id: node for node in self}
        ended = self.listen(0)
        self.round += 1
        self._count()
        for node in self.alive.values():
            if node.id in before and self.is_lost(node.id):  # or perhaps only its sentry is stuck
                self._post_sentry(node)
            elif node.question is None:
                node.question = node.sentry.end_stopped.remote(actors.get(node.id, []))
                node.asked_in = self.round
        for identity in before.keys() - {node.id for node in self}:
            log.warning("Node %s is lost.", before[identity].name)
        return ended

    def listen(self, seconds: float) -> list[Process]:
        asked = {node.question: node for node in self.alive.values() if node.question}
        ended = []
        for question in ray.wait(list(asked), num_returns=len(asked), timeout=seconds)[0] if asked else ():
            node = asked[question]
            try:
                answer = ray.get(question)
            except RayError:
                self._post_sentry(node)
                continue
            if isinstance(answer, dict):
                self._compare(node, answer)
            else:
                ended += answer
            # A first answer may be long in coming, while a runtime env installs.
            node.question, node.heard_in = None, self.round if node.heard_in is None else node.asked_in
        return ended

    def close(self) -> None:
        for node in self.alive.values():
            if node.sentry:
                ray.kill(node.sentry)

    @cached_property
    def _versions(self) -> dict[str, str]:
        return Sentry().versions(self.task)

    def _compare(self, node: Node, versions: dict[str, str]) -> None:
        if wrong := [name for name, version in self._versions.items() if versions[name] != version]:
            pairs = (f"{name} is {versions[name]} there and {self._versions[name]} here" for name in wrong)
            raise InputError(
                f"Node {node.name} differs from this one: {'; '.join(pairs)}. Install the same on every node."
            )

    def _count(self) -> None:
        listed = {one["NodeID"]: one for one in ray.nodes() if one["Alive"]}  # type: ignore[no-untyped-call]
        self.alive = {
            identity: self.alive.get(identity) or self._meet(one) for identity, one in listed.items()
        }

    def _meet(self, listed: Mapping[str, Any]) -> Node:
        offer = listed["Resources"]
        node = Node(
            id=listed["NodeID"],
            name=f"{listed['NodeName']} ({listed['NodeID'][:8]})",
            cpus=offer.get("CPU", 0),
            gpus=offer.get("GPU", 0),
            memory=offer.get("memory", 0) + offer.get("object_store_memory", 0),
            is_spot=listed["Labels"].get("ray.io/market-type") == "spot",
        )
        if not self.is_embedded:
            self._post_sentry(node)
        return node

    def _post_sentry(self, node: Node) -> None:
        if node.sentry:
            ray.kill(node.sentry)
        shell: Any = ray.remote(Sentry)
        node.sentry = shell.options(
            name=f"{self.prefix}/sentry-{node.id[:8]}.{self.round}",
            num_cpus=0,
            scheduling_strategy=NodeAffinitySchedulingStrategy(node.id, soft=False),
        ).remote()
        node.question, node.asked_in = node.sentry.versions.remote(self.task), self.round
