"""How many actors a cluster gets, what each asks for, and where it goes."""

import math
import re
import uuid
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import ray
from ray.exceptions import ActorAlreadyExistsError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy, PlacementGroupSchedulingStrategy

from majorrl.errors import InputError
from majorrl.plan import Plan
from majorrl.runtime.actors import CentralLearner, LeagueManager, RolloutWorker
from majorrl.runtime.nodes import Node, Nodes
from majorrl.sizing import check_memory, worker_count

NAMESPACE = "majorrl"
SMALLEST_SHARE = 2.0**-4  # that Ray can count without rounding, with its four decimals


class Layout(NamedTuple):
    workers: int
    share: float  # of a CPU, for each

    @property
    def cpus(self) -> float:
        return self.workers * self.share


class Placement:
    def __init__(self, plan: Plan, run_id: str, is_embedded: bool) -> None:
        self.plan, self.config, self.run_id = plan, plan.config, run_id
        # Copies of a run folder share an id, and the actors of a killed driver keep their names a while.
        self.prefix = f"{re.sub(r'[^A-Za-z0-9_.]+', '-', self.config.short_task)[:40]}-{uuid.uuid4().hex[:4]}"
        self.nodes = Nodes(self.config.task, self.prefix, is_embedded)
        self.group = ray.util.get_current_placement_group()
        self.bundles = self.group.bundle_specs if self.group else []
        self.layout = self.best_layout()
        self.learner_cpus, self.learner_has_gpu = 0.0, False

    def check(self) -> None:
        """Refuse what the cluster can never meet."""
        nodes, config = list(self.nodes), self.config
        if config.device == "cuda" and not any(node.gpus >= 1 for node in nodes):
            raise InputError("device=cuda, but the cluster has no GPU. Use device=cpu or device=auto.")
        check_memory(self.plan.spec, config, int(max(node.memory for node in nodes)), workers_beside=0)
        check_memory(self.plan.spec, config, int(sum(node.memory for node in nodes)), self.layout.workers)

    def best_layout(self) -> Layout:
        """Workers share CPUs where there are too few. Powers of two fit any nodes without a remainder."""
        cpus = int(self._cpus())
        count = worker_count(self.config, cpus)
        share = min(1.0, 2.0 ** math.floor(math.log2(max(cpus, 1) / count)))
        return Layout(count, share if share >= SMALLEST_SHARE else round(share - 5e-5, 4))

    def has_room(self) -> bool:
        if self.group:
            return True
        places = sum(node.cpus // self.layout.share for node in self.nodes)
        return places - math.ceil(self.learner_cpus / self.layout.share) >= self.layout.workers

    def wants_gpu(self) -> bool:
        gpus = [bundle.get("GPU", 0) for bundle in self.bundles] or [node.gpus for node in self.nodes]
        return self.config.device == "cuda" or (self.config.device == "auto" and max(gpus) >= 1)

    def has_better_learner(self) -> bool:
        return self.wants_gpu() and not self.learner_has_gpu and ray.available_resources().get("GPU", 0) >= 1

    def learner(self, hires: int) -> Any:
        """On a node that will stay, if there is one. It takes no CPU that a worker would then lack."""
        nodes, share = list(self.nodes), self.layout.share
        self.learner_has_gpu = gpu = self.wants_gpu()

        def merit(node: Node) -> tuple[float, ...]:
            is_own = node.id == self.nodes.own
            return gpu and node.gpus >= 1, not node.is_spot, node.cpus, node.memory // 2**30, is_own

        best, spare = max(nodes, key=merit), self._cpus() - self.layout.cpus
        self.learner_cpus = share if not hires and min(spare, best.cpus) >= share else 0
        may_spill = bool(self.learner_cpus or gpu)  # Ray scatters an actor that asks for nothing, if it may
        near = NodeAffinitySchedulingStrategy(best.id, soft=may_spill, _spill_on_unavailable=may_spill)
        options = self._place(self.learner_cpus, near, bundle=-1) | {"num_gpus": int(gpu)}
        return self._hire(CentralLearner, self.config.algo, name=self._name("learner", hires), **options)

    def worker(self, envs: range, hires: int) -> Any:
        span, last_bundle = f"{envs[0]}-{envs[-1]}", len(self.bundles) - 1
        bundle = last_bundle - round(envs.start * self.layout.workers / self.config.envs)
        options = self._place(self.layout.share, "SPREAD", bundle % max(len(self.bundles), 1))
        return self._hire(RolloutWorker, f"envs {span}", name=self._name(f"worker-{span}", hires), **options)

    def manager(self, hires: int) -> Any:
        """Beside the driver, which asks it something twice in each iteration."""
        options = {
            "num_cpus": 0,
            "scheduling_strategy": NodeAffinitySchedulingStrategy(self.nodes.own, soft=False),
        }
        hire = partial(self._hire, LeagueManager, self.config.short_task, **options)
        try:
            return hire(name=f"league-{self.run_id}", namespace=NAMESPACE)
        except ActorAlreadyExistsError:
            return hire(name=self._name("league", hires))

    def _cpus(self) -> float:
        return sum(bundle.get("CPU", 0) for bundle in self.bundles) or sum(node.cpus for node in self.nodes)

    def _place(self, cpus: float, strategy: Any, bundle: int) -> dict[str, Any]:
        """Within a placement group, such as a trial's of Ray Tune, the CPUs are reserved already."""
        if self.group:
            cpus, strategy = 0, PlacementGroupSchedulingStrategy(self.group, bundle)
        shunned = ",".join(self.nodes.shunned)
        elsewhere = (
            {"label_selector": {"ray.io/node-id": f"!in({shunned})"}} if shunned and not self.group else {}
        )
        return {"num_cpus": cpus, "scheduling_strategy": strategy, **elsewhere}

    def _name(self, role: str, hires: int) -> str:
        return f"{self.prefix}/{role}" + (f".{hires}" if hires else "")

    def _hire(self, shell: type, label: str, **options: Any) -> Any:
        placed: Any = ray.remote(shell).options(**options)
        return placed.remote(label, Path.cwd(), self.config.hang_seconds)
