"""The off-policy learner: each trajectory joins the replay, and earns a fixed number of updates."""

import math
from collections import defaultdict
from collections.abc import Iterator
from copy import deepcopy
from functools import partial
from itertools import groupby

import numpy as np
import torch

from majorrl.compiling.traced import Traced, if_possible
from majorrl.journal import Entry
from majorrl.learning import mvdan
from majorrl.learning.base import BaseLearner, check_finite, first_policy
from majorrl.learning.gradient import Result, differentiate
from majorrl.learning.lessons import Lessons
from majorrl.learning.mvdan import Sample
from majorrl.learning.pool import GradientPool
from majorrl.learning.replay import Replay
from majorrl.networks import building, choose_device, low_precision, one_thread, seeded
from majorrl.plan import Plan
from majorrl.rollout.trajectory import Trajectory
from majorrl.seeds import Stream, draw_seed, generator
from majorrl.sizing import update_bytes
from majorrl_policies.multiview import MultiView

# By an update's working memory for one view: what is worth a thread, and what is prepared at once.
PART_BYTES, LIGHT_BYTES, GROUP_BYTES = 7_000_000, 2_000_000, 32_000_000
PARTS, GROUP_ROWS = (8, 4, 2), 1024
PROBES = 64  # steps on which the metrics are measured
LONGEST_PROBE = 1000
SCALE_STEPS, SCALE_SHARE = 512, 0.2  # the targets whose size is measured, and how far the unit follows it


class QLearner(BaseLearner):
    policy: MultiView

    def __init__(self, plan: Plan, threads: int = 1) -> None:
        config, self.device = plan.config, choose_device(plan.config.device)
        with building(config):
            policy = first_policy(plan, self.device)
        assert isinstance(policy, MultiView)
        self.target = deepcopy(policy).requires_grad_(False)
        super().__init__(config, policy, {"target": self.target}, self.device)
        self.replay = Replay(config)
        # The user's modules may keep state or draw random numbers, so they never run side by side.
        threads, on_cpu = 1 if plan.has_own_networks else threads, self.device.type == "cpu"
        self.pool = GradientPool(self.device, threads)
        # Parts and groups do not depend on the number of cores, which so never changes the result.
        size = config.q.batch * update_bytes(plan.spec, config) // config.views
        most = size // PART_BYTES if on_cpu else 0
        if most == 1 and plan.spec.images and low_precision(config, self.device) == torch.float32:
            most = 2  # these convolutions take long enough to repay adding two gradients
        self.parts = next((n for n in PARTS if n <= most and config.q.batch % n == 0), 1)
        at_once = max(1, min(GROUP_BYTES // size, GROUP_ROWS // config.q.batch))
        self.lessons = Lessons(self.replay, self.target, at_once, overlap=threads > 1 and size > LIGHT_BYTES)
        self.compiles = on_cpu and not plan.has_own_networks and config.compile_after is not None
        self.traced: Traced[Result] | None = None

    @one_thread()
    def update(self, trajectory: Trajectory, iteration: int, since: int = 0) -> dict[str, float]:
        config, random = self.config, generator(self.config.seed, Stream.MINIBATCHES, iteration)
        self._remember(trajectory)
        settings, steps, lr = config.q, iteration * config.batch, config.lr * config.lr_share(iteration)
        updates = range(settings.updates_by(steps), settings.updates_by(steps + config.batch))
        history = defaultdict(list)
        with seeded(draw_seed(config.seed, Stream.USER_CODE, iteration)):
            for sample in self._samples(updates, random):
                if self.compiles and steps >= (config.compile_after or 0):
                    self._compile(sample)
                for name, value in self._step(sample, lr).items():
                    history[name].append(value)
            diagnosed = self._diagnose(random) if history else {}
        return {
            **{name: float(np.mean(values)) for name, values in history.items()},
            **diagnosed,
            "q/epsilon": settings.epsilon_at(steps),
            "q/updates": updates.stop,
            "q/replay": self.replay.end - self.replay.oldest,
            "policy/lr": lr,
        }

    def refill(self, entries: list[Entry]) -> None:
        for entry in entries:
            if entry.stop > self.replay.end:
                self.replay.add(entry.rows(), entry.start)

    def close(self) -> None:
        self.pool.close()
        self.lessons.close()

    def _remember(self, trajectory: Trajectory) -> None:
        rows, views = self.replay.rows_of(trajectory), trajectory.views
        self.entry = Entry.of(self.replay.end, rows)
        self.replay.add(rows)
        arrays = (views.present, *views.observations.values())
        present, *parts = (self.lessons.tensor(array[1:]).flatten(0, 1) for array in arrays)
        self.policy.update_moments(dict(zip(views.observations, parts, strict=True)), present, torch.empty(0))

    def _samples(self, updates: range, random: np.random.Generator) -> Iterator[Sample]:
        """A batch for each update. Between them the target network is renewed."""
        settings = self.config.q
        if self.replay.end - self.replay.oldest < min(settings.warmup, settings.replay):
            return  # rows were lost, so it warms up again
        for period, own in groupby(updates, lambda update: update // settings.target_every):
            rows = self.replay.draw(random, sum(settings.batch for _ in own))
            if len(rows) and period * settings.target_every in updates:
                self._rescale(random)
                self.target.load_state_dict(self.policy.state_dict())
            yield from self.lessons.each(rows.reshape(-1, settings.batch))

    def _step(self, sample: Sample, lr: float) -> dict[str, float]:
        gradient, metrics = self.pool.total([partial(self._gradients, part) for part in self._parts(sample)])
        metrics["policy/gradient_norm"] = gradient.clip(self.config.max_grad_norm)
        check_finite(metrics)
        self.optimizer.step(gradient, lr)
        return metrics

    def _parts(self, sample: Sample) -> list[Sample]:
        size = len(sample.actions) // self.parts
        return (
            [sample.part(slice(at * size, (at + 1) * size)) for at in range(self.parts)]
            if self.parts > 1
            else [sample]
        )

    def _gradients(self, part: Sample) -> Result:
        if self.traced:
            return self.traced(part)
        loss, terms = mvdan.loss(self.policy, part, self.config)
        shares = {name: term / self.parts for name, term in terms.items()}
        return differentiate(loss / self.parts, shares, self.optimizer.parameters)

    def _compile(self, sample: Sample) -> None:
        """Once, at an iteration that the config fixes, so that runs repeat."""
        config, self.compiles = self.config, False
        read = (config.model, config.precision, config.mvdan, config.q.double, config.q.dueling)
        recipe, inputs = (read, self.parts, self.policy.distribution.choices), (self._parts(sample)[0],)
        self.traced = if_possible(
            lambda: Traced(self._gradients, self.policy, inputs, recipe, self.pool.count)
        )

    def _rescale(self, random: np.random.Generator) -> None:
        """The unit of values begins as the size of the first rewards, and then follows the targets'."""
        if not self.config.q.scale_values:
            return
        scale, count = self.policy.value_scale, min(SCALE_STEPS, 4 * self.config.q.batch)
        sample = self.lessons.sample(self.replay.draw(random, count), self.config.q.n_step, self.policy)
        if scale.count:
            square = mvdan.targets(self.policy, sample).square().mean()
            self.policy.rescale(scale.variance.lerp(square, SCALE_SHARE))
        elif sample.returns.any():
            scale.variance.copy_(sample.returns.square().mean())
            scale.count.fill_(1)

    def _diagnose(self, random: np.random.Generator) -> dict[str, float]:
        """On the newest steps that are old enough for their returns to be known."""
        config, replay = self.config, self.replay
        length = math.ceil(3 / max(1 - config.gamma, 3 / LONGEST_PROBE))
        stop = max(replay.end - config.envs * length, (replay.oldest + replay.end + 1) // 2)
        rows = replay.draw(random, PROBES, range(max(replay.oldest, stop - config.envs * length), stop))
        measured = (
            mvdan.diagnose(self.policy, self.lessons.sample(rows, length, self.policy)) if len(rows) else {}
        )
        return {name: number for name, value in measured.items() if math.isfinite(number := value.item())}
