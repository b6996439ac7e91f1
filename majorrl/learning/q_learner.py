"""The off-policy learner: each trajectory joins the replay, and earns a fixed number of updates."""

import math
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from copy import deepcopy
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from majorrl.journal import Entry
from majorrl.learning.base import BaseLearner, check_finite
from majorrl.learning.gradients import clip_norm
from majorrl.learning.mvdan import Seen, fused_table, loss_terms, total_loss, view_metrics, worth
from majorrl.learning.replay import Replay, Serials, Steps, Views
from majorrl.networks import build_policy, building, choose_device, one_thread, seeded
from majorrl.plan import Plan
from majorrl.rollout.trajectory import Trajectory
from majorrl.seeds import Stream, draw_seed, generator
from majorrl.sizing import observation_bytes
from majorrl_policies.multiview import MultiView, Table

PREPARED_BYTES = 4 << 20  # of observations at once, so that the target network works on larger batches
PREPARED_ROWS = 1024
HEAVY_BYTES = 200_000  # in a batch. With less, a second thread would only fight over the GIL
PROBES = 64  # steps on which the metrics are measured
LONGEST_PROBE = 1000
SCALE_MEMORY = 100  # updates over which the unit of values follows the targets


class Lesson(NamedTuple):
    """The steps of some updates, with what the target network makes of their ends."""

    before: Seen
    actions: Tensor
    returns: Tensor
    discounts: Tensor
    after: Seen
    foreseen: Table


class QLearner(BaseLearner):
    policy: MultiView

    def __init__(self, plan: Plan, threads: int = 1) -> None:
        config, self.device = plan.config, choose_device(plan.config.device)
        with building(config):
            policy = build_policy(plan.spec, config, plan.encoder, self.device)
        assert isinstance(policy, MultiView)
        self.target = deepcopy(policy).requires_grad_(False)
        super().__init__(config, policy, {"target": self.target}, self.device)
        self.replay, self.entry = Replay(config), None
        size = config.q.batch * config.frames * observation_bytes(plan.spec)
        self.at_once = max(1, min(PREPARED_BYTES // size, PREPARED_ROWS // config.q.batch))
        # The user's modules may keep state or draw random numbers, so they never run side by side.
        overlaps = threads > 1 and size > HEAVY_BYTES and not plan.has_own_networks
        self.helper = ThreadPoolExecutor(1, "targets", torch.set_num_threads, (1,)) if overlaps else None

    @one_thread()
    def update(self, trajectory: Trajectory, iteration: int, since: int = 0) -> dict[str, float]:
        config, random = self.config, generator(self.config.seed, Stream.MINIBATCHES, iteration)
        self._remember(trajectory)
        lr = config.lr * config.lr_share(iteration)
        updates = range(*(config.q.updates_by(done * config.batch) for done in (iteration, iteration + 1)))
        history: dict[str, list[Tensor]] = defaultdict(list)
        with seeded(draw_seed(config.seed, Stream.USER_CODE, iteration)):
            for lesson in self._lessons(updates, random):
                targets = self._targets(lesson)
                for start in range(0, len(targets), config.q.batch):
                    for name, value in self._step(lesson, targets, start, lr).items():
                        history[name].append(value)
            metrics = {name: torch.stack(values).mean().item() for name, values in history.items()}
            check_finite(metrics)
            metrics |= self._probe(random) if history else {}
        return metrics | {
            "q/epsilon": config.q.epsilon_at(iteration * config.batch),
            "q/updates": updates.stop,
            "q/replay": self.replay.end - self.replay.oldest,
            "policy/lr": lr,
        }

    def refill(self, entries: list[Entry]) -> None:
        for entry in entries:
            self.replay.add(entry.rows(), entry.start)

    def close(self) -> None:
        if self.helper:
            self.helper.shutdown(cancel_futures=True)

    def _remember(self, trajectory: Trajectory) -> None:
        rows, views = self.replay.rows_of(trajectory), trajectory.views
        self.entry = Entry.of(self.replay.end, rows)
        self.replay.add(rows)
        observations = {
            name: self._tensor(part[1:]).flatten(0, 1) for name, part in views.observations.items()
        }
        self.policy.update_moments(
            observations, self._tensor(views.present[1:]).flatten(0, 1), torch.empty(0)
        )

    def _lessons(self, updates: range, random: np.random.Generator) -> Iterator[Lesson]:
        """The target network is renewed between them, and the helper prepares one ahead."""
        settings, start = self.config.q, updates.start
        while start < updates.stop:
            if start % settings.target_every == 0:
                self.target.load_state_dict(self.policy.state_dict())
            stop = min(updates.stop, (start // settings.target_every + 1) * settings.target_every)
            rows, size = (
                self.replay.draw(random, (stop - start) * settings.batch),
                self.at_once * settings.batch,
            )
            parts, start = [rows[at : at + size] for at in range(0, len(rows), size)], stop
            if self.helper is None:
                yield from map(self._lesson, parts)
                continue
            ahead: list[Future[Lesson]] = []
            for part in parts:
                ahead.append(self.helper.submit(self._lesson, part))
                if len(ahead) > 1:
                    yield ahead.pop(0).result()
            yield from (last.result() for last in ahead)

    @torch.no_grad()
    def _lesson(self, rows: Serials) -> Lesson:
        return self._valued(self.replay.steps(rows, self.config.q.n_step), self.target)

    def _valued(self, steps: Steps, network: MultiView) -> Lesson:
        after, taken = (
            self._seen(steps.after),
            map(self._tensor, (steps.actions, steps.returns, steps.discounts)),
        )
        actions, returns, discounts = taken
        foreseen = network.value_scale.restore(fused_table(network, after))
        return Lesson(self._seen(steps.before), actions, returns, discounts, after, foreseen)

    @torch.no_grad()
    def _targets(self, lesson: Lesson) -> Tensor:
        """In the network's unit, which first moves toward their size."""
        policy, settings = self.policy, self.config.q
        chosen_by = fused_table(policy, lesson.after) if settings.double else lesson.foreseen
        targets = lesson.returns + lesson.discounts * worth(policy, lesson.foreseen, chosen_by, lesson.after)
        if settings.scale_values and (square := targets.square().mean()):
            scale, updates = policy.value_scale, len(targets) // settings.batch
            share = updates / scale.count.add_(updates).clamp(max=max(SCALE_MEMORY, updates))
            policy.rescale(scale.variance.lerp(square, share).sqrt())
        scaled: Tensor = policy.value_scale(targets)
        return scaled

    def _step(self, lesson: Lesson, targets: Tensor, start: int, lr: float) -> dict[str, Tensor]:
        config, parameters, rows = (
            self.config,
            self.optimizer.parameters,
            slice(start, start + self.config.q.batch),
        )
        observations, present, acting, mask = lesson.before
        seen = Seen(
            {name: x[rows] for name, x in observations.items()}, present[rows], acting[rows], mask[rows]
        )
        tables = self.policy.encoder(seen.observations, seen.present)
        terms = loss_terms(self.policy, tables, seen, lesson.actions[rows], targets[rows])
        loss = total_loss(terms, config.mvdan.beta)
        found = torch.autograd.grad(loss, list(parameters.values()), allow_unused=True)
        gradients = {name: part for name, part in zip(parameters, found, strict=True) if part is not None}
        norm = clip_norm(gradients, config.max_grad_norm)
        self.optimizer.step(gradients, lr)
        return {f"loss/{name}": term.detach() for name, term in terms.items()} | {
            "policy/gradient_norm": torch.tensor(norm)
        }

    @torch.no_grad()
    def _probe(self, random: np.random.Generator) -> dict[str, float]:
        """On the newest steps that are old enough for their returns to be known."""
        config, policy, replay = self.config, self.policy, self.replay
        length = math.ceil(3 / max(1 - config.gamma, 3 / LONGEST_PROBE))
        stop = max(replay.end - config.envs * length, (replay.oldest + replay.end + 1) // 2)
        rows = replay.draw(random, PROBES, range(max(replay.oldest, stop - config.envs * length), stop))
        if not len(rows):
            return {}
        before, actions, returns, discounts, after, foreseen = self._valued(
            replay.steps(rows, length), policy
        )
        tables = policy.encoder(before.observations, before.present)
        expected = policy.total(policy.pick(policy.fuse(tables), before.acting, actions), before.present)
        earned = returns + discounts * worth(policy, foreseen, foreseen, after)
        measured = view_metrics(policy, tables, before)
        measured["q/overestimation"] = (policy.value_scale.restore(expected) - earned).mean()
        return {name: number for name, value in measured.items() if math.isfinite(number := value.item())}

    def _seen(self, views: Views) -> Seen:
        observations = {name: self._tensor(part) for name, part in views.observations.items()}
        return Seen(observations, *map(self._tensor, views[1:]))

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)
