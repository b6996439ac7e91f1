"""Plays one copy of a task at random, and notes all that looks wrong."""

import math
import time
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from jaxtyping import Bool, Float

from majorrl_envs.adapters.observations import Reader, spec_readers, window
from majorrl_envs.contract import BatchedEnv, Transition, View
from majorrl_envs.errors import RunError
from majorrl_envs.rules import Rules
from majorrl_envs.shapes import check_shapes, check_step_shapes
from majorrl_envs.spec import Spec

ENOUGH_EPISODES = 5  # for equal lengths to be no accident


def random_actions(
    spec: Spec, view: View, random: np.random.Generator
) -> Float[np.ndarray, "env agent slot"]:
    """Uniform among the legal ones."""
    scores = np.where(view.action_mask, random.random(view.action_mask.shape), -1)
    picks = [choice.argmax(-1, keepdims=True) for choice in _by_choice(scores, spec)]
    values = random.uniform(-1, 1, (*view.present.shape, spec.continuous))
    return np.concatenate([*picks, values], axis=-1, dtype=np.float32)


class RandomPlay:
    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.problems: dict[str, None] = {}  # each once, in the order found
        self.durations: list[float] = []  # of each step
        self.returns: list[float] = []
        self.masked = np.zeros(len(spec.agents), dtype=bool)  # who was ever forbidden an option
        self._appeared = np.zeros_like(self.masked)
        self._rewards: list[np.ndarray] = []
        self._ends: list[tuple[int, bool]] = []  # each episode's length, and whether it was truncated
        self._return, self._length = 0.0, 0
        self._rules = Rules(spec)
        self._strays: dict[str, None] = {}
        self._bounded = [
            (place, reader, reader.space.bounds())
            for place, own in enumerate(spec_readers(spec))
            for reader in own
            if type(reader) is Reader
        ]

    def run(self, env: BatchedEnv, steps: int, seconds: float, seed: int) -> None:
        """Play goes on past any problem that leaves the arrays usable."""
        random = np.random.default_rng(seed)
        try:
            view = env.reset(random.integers(2**63, size=1))
            check_shapes(view, self.spec, 1)
            self._look(view, self._rules.broken_by_view(view))
            deadline = math.inf
            while len(self.durations) < steps and time.perf_counter() < deadline:
                actions = random_actions(self.spec, view, random)
                began = time.perf_counter()
                step = env.step(actions)
                self.durations.append(time.perf_counter() - began)
                deadline = min(deadline, time.perf_counter() + seconds)  # the first step may compile
                check_step_shapes(step, self.spec, 1)
                self._count(step, view.present if step.paid is None else step.paid)
                view = step.view
        except RunError as error:
            self.problems[str(error)] = None

    def warnings(self) -> Iterator[str]:
        yield from self._strays
        if self.problems:  # play may have been too short to tell
            return
        steps, rewards = len(self.durations), np.array(self._rewards)
        for name in self._names(~self._appeared):
            yield f"{name} never took part in {steps:,} steps."
        if not self._ends:
            yield f"No episode ended in {steps:,} steps. Evaluation needs episodes that end."
        elif len(self._ends) >= ENOUGH_EPISODES and len(set(self._ends)) == 1:
            length, truncated = self._ends[0]
            if length > 1 and not truncated:
                yield (
                    f"Every episode was terminated after {length} steps. "
                    "If that is a time limit that agents cannot see, report it as truncated."
                )
        if not rewards.any():
            yield f"Every reward was zero for {steps:,} steps, so learning may never start."
        elif (np.abs(rewards.sum(1)) <= 1e-6 * np.abs(rewards).sum(1)).all():
            yield "The agents' rewards cancel, as in a zero-sum game, so the team's reward is always zero."

    def _count(self, step: Transition, paid: Bool[np.ndarray, "1 agent"]) -> None:
        self._look(step.view, self._rules.broken_by_step(step))
        self._blame(~np.isfinite(step.rewards[0]), "reward is not finite")
        rewards = np.where(paid & np.isfinite(step.rewards), step.rewards, 0.0)[0]
        self._rewards.append(rewards)
        self._return += float(rewards.sum() / max(paid.sum(), 1))
        self._length += 1
        if step.final is not None and step.ended[0]:
            self._check_finite(step.final)
            self.returns.append(self._return)
            self._ends.append((self._length, bool(step.truncated[0])))
            self._return, self._length = 0.0, 0

    def _look(self, view: View, breaches: Iterator[str]) -> None:
        self._check_finite(view)
        self.problems |= dict.fromkeys(breaches)
        present = view.present[0]
        self._appeared |= present
        self.masked |= view.acting[0] & (self.spec.own_options & ~view.action_mask[0]).any(1)
        for place, reader, (low, high) in self._bounded:
            values = window(view.observations[reader.name][:, place], reader.part.shape)
            slack = 1e-6 * np.abs(values)  # float32 rounds the values of wider types
            with np.errstate(invalid="ignore"):
                if present[place] and ((values + slack < low) | (values - slack > high)).any():
                    self._strays[str(reader.fault("goes outside its space's bounds"))] = None

    def _check_finite(self, view: View) -> None:
        for name, part in view.observations.items():
            spoiled = ~np.isfinite(part[0]).reshape(len(self.masked), -1).all(1)
            self._blame(spoiled, f"observation {name!r} is not finite")
        if not np.isfinite(view.state).all():
            self.problems["The state is not finite."] = None

    def _blame(self, agents: Bool[np.ndarray, "agent"], fault: str) -> None:
        self.problems |= dict.fromkeys(f"{name}'s {fault}." for name in self._names(agents))

    def _names(self, chosen: Bool[np.ndarray, "agent"]) -> list[str]:
        return [self.spec.agents[place].name for place in np.flatnonzero(chosen)]


def _by_choice(options: np.ndarray, spec: Spec) -> list[np.ndarray]:
    return [options[..., start:end] for start, end in pairwise(np.cumsum((0, *spec.choices)))]
