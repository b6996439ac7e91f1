"""How much of a drone policy's gain over hovering is kept in each simulator.

Both play the same starts with the same action noise, so the intervals come from a paired bootstrap.

python benchmarks/drone_transfer.py RUN --episodes 300
"""

import argparse
from contextlib import closing
from dataclasses import replace

import numpy as np
from scipy.stats import bootstrap

from majorrl.networks import restore_policy
from majorrl.rollout.trials import Trials
from majorrl.runs.folder import RunFolder
from majorrl.runs.reopening import reopen
from majorrl.seeds import Stream
from majorrl_envs.drones.sensors import KINEMATICS

COPIES = 10
TUMBLED = np.pi / 2  # of roll or pitch


class Watched:
    """Notes which copies had a drone upside down or on the floor when the policy looked."""

    def __init__(self, env):
        self.env, self.reset, self.close = env, env.reset, env.close
        self.crashed = np.zeros(COPIES, dtype=bool)

    def step(self, actions, repeat):
        step = self.env.step(actions, repeat)
        drones = (step.final or step.view).state.reshape(COPIES, -1, KINEMATICS)
        self.crashed |= ((drones[..., 2] < 0.03) | (np.abs(drones[..., 3:5]) > TUMBLED).any(-1)).any(-1)
        return step


def play(plan, policy, simulator, episodes):
    """Rows of returns, hovering's returns and crashes."""

    def trials(first, **options):
        task = plan.task.model_copy(update={"simulator": simulator, **options})
        numbers = range(first, first + COPIES)
        return closing(Trials(replace(plan, task=task), numbers, 0, Stream.EVALUATION_EPISODES, COPIES))

    rounds = []
    for first in range(0, episodes, COPIES):
        with trials(first) as seeing, trials(first, observation="none") as blind:
            seeing.env = Watched(seeing.env)
            flown = seeing.play(policy, np.random.default_rng(first))
            rounds.append([flown.returns, blind.idle().returns, seeing.env.crashed])
    return np.concatenate(rounds, axis=1)


def interval(statistic, *samples):
    low, high = bootstrap(samples, statistic, paired=True, vectorized=False, rng=0).confidence_interval
    return f"{statistic(*samples):.1f} ({low:.1f} to {high:.1f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--episodes", type=int, default=300, help=f"rounded up to a multiple of {COPIES}")
    options = parser.parse_args()
    folder = RunFolder(options.run)
    plan, checkpoint = reopen(folder, {}), folder.checkpoint()
    policy = restore_policy(plan.spec, plan.config, plan.encoder, checkpoint.snapshot.state["policy"])

    gains = []
    for simulator in ("native", "pybullet"):
        returns, hovering, crashed = play(plan, policy, simulator, options.episodes)
        gains.append(returns - hovering)
        print(
            f"{simulator}: return {interval(np.mean, returns)}, median {np.median(returns):.1f}, "
            f"worst {returns.min():.0f}, crashes {crashed.sum():.0f}, hovering {hovering.mean():.1f}, "
            f"gain {interval(np.mean, gains[-1])}, median gain {np.median(gains[-1]):.1f}"
        )
    for average in (np.mean, np.median):
        kept = interval(lambda native, bullet, of=average: 100 * of(bullet) / of(native), *gains)
        print(f"Kept of the {average.__name__} gain, in percent: {kept}")


if __name__ == "__main__":
    main()
