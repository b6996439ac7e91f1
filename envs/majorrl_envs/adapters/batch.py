"""Copies of an outside environment, stepped one after another behind the batched contract."""

from collections.abc import Hashable, Iterable, Mapping
from contextlib import ExitStack, suppress
from typing import Any

import numpy as np
from jaxtyping import Float, Int, Shaped

from majorrl_envs.adapters.board import Board
from majorrl_envs.adapters.codec import Codec
from majorrl_envs.adapters.libraries import ByAgent, Shim, is_special
from majorrl_envs.adapters.roster import Roster
from majorrl_envs.contract import Transition, View
from majorrl_envs.errors import InputError, RunError
from majorrl_envs.spec import Spec

SEEDS = 2**31  # many environments take no larger seed
MOST_IDLE_STEPS = 100_000


class Adapter:
    def __init__(self, shims: list[Shim], spec: Spec) -> None:
        self.spec = spec
        self._codec, self._board = Codec(spec), Board(spec, len(shims))
        self._inside = np.zeros_like(self._board.present)
        self._copies = [Copy(shim, row, self._board, self._inside[row]) for row, shim in enumerate(shims)]

    def reset(self, seeds: Int[np.ndarray, "env"], options: Mapping[str, Any] | None = None) -> View:
        for copy, seed in zip(self._copies, map(int, seeds), strict=True):
            copy.reset(seed, options)
        return self._board.view()

    def step(self, actions: Float[np.ndarray, "env agent slot"], repeat: int = 1) -> Transition:
        outcome = Outcome(self._inside)
        holding = self._copies
        for ticks_left in reversed(range(repeat)):
            native = self._codec.actions(actions)  # anew for each tick, since environments may change them
            holding = [copy for copy in holding if copy.tick(native, outcome)]
            if ticks_left:
                holding = [copy for copy in holding if self._board.allows(copy.row, actions[copy.row])]
            if not holding:
                break
        if self.spec.state_size:
            for copy in self._copies:
                if not outcome.ended[copy.row]:
                    copy.write_state()
        return outcome.transition(self._board.view())

    def state_dict(self) -> dict[str, Shaped[np.ndarray, "env ..."]]:
        return {}

    def load_state_dict(self, state: Mapping[str, Shaped[np.ndarray, "env ..."]]) -> View:
        raise InputError("An outside environment cannot be restored. Call reset.")

    def close(self) -> None:
        with ExitStack() as closing:
            for copy in self._copies:
                closing.callback(copy.shim.close)


class Outcome:
    """One step's results, which the copies fill in."""

    def __init__(self, inside: np.ndarray) -> None:
        self.paid = inside.copy()
        self.rewards = np.zeros(inside.shape)
        self.terminated = np.zeros(inside.shape, dtype=bool)
        self.ended, self.truncated = np.zeros(len(inside), dtype=bool), np.zeros(len(inside), dtype=bool)
        self.finals: dict[int, View] = {}

    def transition(self, view: View) -> Transition:
        final = _stack([self.finals[row] for row in sorted(self.finals)]) if self.finals else None
        return Transition(view, self.rewards, self.terminated, self.ended, self.truncated, final, self.paid)


class Places(dict[Hashable, int]):
    """Rows by the environment's own ids, each learned when it first appears."""

    def __init__(self, spec: Spec) -> None:
        self._names = [agent.name for agent in spec.agents]

    def __missing__(self, agent: Hashable) -> int:
        if str(agent) not in self._names:
            raise RunError(f"The environment has an agent {agent!r} that is not in its possible_agents.")
        return self.setdefault(agent, self._names.index(str(agent)))


class Copy:
    """One environment, which keeps its row of the board up to date."""

    _roster: Roster

    def __init__(self, shim: Shim, row: int, board: Board, inside: np.ndarray) -> None:
        self.shim, self.row = shim, row
        self._board, self._inside = board, inside
        self._places = Places(board.spec)
        self._state = shim.state_function() if board.spec.state_size else None

    def reset(self, seed: int, options: Mapping[str, Any] | None) -> None:
        self._seeds, self._options = np.random.default_rng(seed), options
        self._begin(seed % SEEDS)

    def tick(self, native: list[list[Any]], outcome: Outcome) -> bool:
        """Play on to the next decision, and tell whether it is the same agents' in the same episode."""
        roster, places, row = self._roster, self._places, self.row
        acted = roster.acting
        actions = {agent: native[places[agent]][row] for agent in acted}
        changed = self._advance(actions, outcome)
        return not changed or (roster is self._roster and set(acted) == set(roster.acting))

    def write_state(self) -> None:
        if self._state:
            self._board.write_state(self.row, self._state())

    def _begin(self, seed: int) -> None:
        observations, infos = self.shim.reset(seed, self._options)
        self._roster = roster = Roster(self.shim, len(self._inside), observations)
        if roster.acting:
            self._seat()
            self._observe(observations, infos)
        elif self.shim.takes_turns:
            self._advance({}, None)
        else:
            raise RunError("The environment has no agents after a reset.")
        self.write_state()

    def _note(self, infos: ByAgent) -> None:
        """Gets each step's infos."""

    def _go_on(self) -> None:
        self._begin(int(self._seeds.integers(SEEDS)))

    def _advance(self, actions: dict[Hashable, Any], outcome: Outcome | None) -> bool:
        """Step until somebody is to act. There is no outcome before an episode's first decision."""
        roster, changed = self._roster, outcome is None
        for _ in range(MOST_IDLE_STEPS):
            observations, rewards, terminations, truncations, infos = self.shim.step(actions)
            self._note(infos)
            before = roster.inside
            changed |= roster.update(observations, terminations, truncations)
            if outcome:
                self._pay(rewards, before, outcome)
                if changed:
                    for agent in before - roster.inside - roster.cut_short:
                        outcome.terminated[self.row, self._places[agent]] = True
            if roster.acting:
                if changed:
                    self._seat()
                self._observe(observations, infos)
                return changed
            if roster.ended:
                if not outcome:
                    raise RunError("An episode ended before any agent was observed.")
                self._finish(before, observations, infos, outcome)
                self._go_on()
                return True
            actions = {}
        raise RunError(f"The environment observed no agent for {MOST_IDLE_STEPS:,} steps, and did not end.")

    def _pay(self, rewards: ByAgent, before: set[Hashable], outcome: Outcome) -> None:
        for agent, reward in rewards.items():
            if agent in before:
                outcome.rewards[self.row, self._places[agent]] += _number(reward, agent)
            elif agent in self._roster.inside or (self.shim.takes_turns and not is_special(agent)):
                outcome.rewards[self.row, self._places[agent]] += (amount := _number(reward, agent))
                outcome.paid[self.row, self._places[agent]] |= amount != 0

    def _observe(self, observations: ByAgent, infos: ByAgent) -> None:
        for agent in self._roster.acting:
            if (observation := observations.get(agent)) is None:
                raise RunError(f"The environment gave no observation for {agent}, who must act.")
            self._board.write(self.row, self._places[agent], observation, infos.get(agent))

    def _finish(self, last: set[Hashable], observations: ByAgent, infos: ByAgent, outcome: Outcome) -> None:
        """An agent that is given no last observation keeps its previous one."""
        roster, row = self._roster, self.row
        observed = {agent for agent in last if observations.get(agent) is not None}
        cut_short = roster.cut_short & (roster.seen | observed)
        for agent in observed & (cut_short or last):
            # Nothing is learned from what follows a true end, so it need not fit its space.
            with suppress(() if cut_short else RunError):  # type: ignore[arg-type]
                self._board.write(row, self._places[agent], observations[agent], infos.get(agent), False)
        if cut_short:
            self.write_state()
        self._mark(self._board.present[row], cut_short or last & (roster.seen | observed))
        outcome.ended[row], outcome.truncated[row] = True, bool(cut_short)
        outcome.finals[row] = self._board.view(slice(row, row + 1))

    def _seat(self) -> None:
        self._mark(self._board.present[self.row], self._roster.acting)
        self._mark(self._inside, self._roster.inside)

    def _mark(self, flags: np.ndarray, agents: Iterable[Hashable]) -> None:
        flags[:] = False
        for agent in agents:
            flags[self._places[agent]] = True


def _number(reward: Any, agent: Hashable) -> float:
    if isinstance(reward, (float, int)):
        return reward
    with suppress(ValueError):
        if (array := np.asarray(reward)).dtype.kind in "fiub":
            return float(array.item())
    raise RunError(f"{agent}'s reward is not a number: {' '.join(repr(reward).split()):.60}.")


def _stack(views: list[View]) -> View:
    parts = {
        name: np.concatenate([view.observations[name] for view in views]) for name in views[0].observations
    }
    names = ("present", "acting", "action_mask", "state")
    return View(parts, **{name: np.concatenate([getattr(view, name) for view in views]) for name in names})  # type: ignore[arg-type]
