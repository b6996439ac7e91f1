"""Whole episodes, played to be scored and never learned from."""

from collections.abc import Callable

import numpy as np

from majorrl.networks import one_thread
from majorrl.plan import Plan
from majorrl.rollout.acting import Player, draw_noise
from majorrl.rollout.checks import Checks
from majorrl.rollout.trajectory import clipped, team_reward, void_of, who_is_paid, wins_of
from majorrl.scores import Episodes
from majorrl.seeds import Stream, env_seeds
from majorrl_envs.contract import View
from majorrl_policies.base import TeamPolicy

Decide = Callable[[View, np.ndarray], np.ndarray]  # from a view, and where it begins an episode

LIGHT_COPIES = 100
LONG_HOLD = 1000  # ticks: an action that never changes needs no observations


class Trials:
    """The episodes of these `numbers`, the same ones whenever they are played.

    They are played in rounds, one whole episode from each copy of the task. Taking the first episodes to
    end would favour the short ones.
    """

    def __init__(self, plan: Plan, numbers: range, seed: int, stream: Stream, most_copies: int) -> None:
        self.config, self.spec = plan.config, plan.spec
        self.seeds = env_seeds(seed, stream, numbers)
        rounds = -(-len(numbers) // (LIGHT_COPIES if plan.task.light_copies else most_copies))
        self.copies = -(-len(numbers) // rounds)
        self.env = plan.task.build(self.copies)
        self.checks = Checks(self.spec, self.copies)

    @one_thread()
    def play(self, policy: TeamPolicy, random: np.random.Generator, greedy: bool = False) -> Episodes:
        player = Player(policy, self.config.frames, self.copies)

        def decide(view: View, fresh: np.ndarray) -> np.ndarray:
            player.forget(fresh)
            return player.act(player.look(view), draw_noise(self.spec, random, self.copies, greedy)).actions

        return self._rounds(decide, self.config.action_repeat)

    def idle(self) -> Episodes:
        """With the all-zero action."""
        shape = (self.copies, *self.spec.used_slots.shape)
        return self._rounds(lambda view, fresh: np.zeros(shape, dtype=np.float32), LONG_HOLD)

    def close(self) -> None:
        self.env.close()

    def _rounds(self, decide: Decide, repeat: int) -> Episodes:
        starts = range(0, len(self.seeds), self.copies)
        return Episodes.join(
            [self._round(self.seeds[at : at + self.copies], decide, repeat) for at in starts]
        )

    def _round(self, seeds: np.ndarray, decide: Decide, repeat: int) -> Episodes:
        view = self.env.reset(np.resize(seeds, self.copies))
        self.checks.reset(view)
        playing = np.arange(self.copies) < len(seeds)
        groups = {key: view.info[key][: len(seeds), 0].copy() for key in self.spec.groups}
        returns, clipped_returns, wins, lengths = np.zeros((4, self.copies))
        ended, cut = np.ones_like(playing), np.zeros_like(playing)
        while playing.any():
            step = self.env.step(decide(view, ended), repeat)
            self.checks.step(step)
            reward = playing * team_reward(step.rewards, who_is_paid(view, step), self.config.team_reward)
            returns, clipped_returns = returns + reward, clipped_returns + clipped(reward, self.config)
            wins[playing], lengths = wins_of(step)[playing], lengths + playing
            again = playing & void_of(step)  # the copy's next episode takes the place of one that failed
            returns[again] = clipped_returns[again] = lengths[again] = 0
            playing &= ~step.ended | again
            cut |= playing & (lengths >= self.config.episode_limit)
            view, ended, playing = step.view, step.ended, playing & ~cut
        own = slice(len(seeds))
        return Episodes(
            returns[own], wins[own], int(lengths.max()), int(cut.sum()), groups, clipped_returns[own]
        )
