"""MAT chooses actions for 27 agents in 32 copies, on one core, with the sizes of SMAC's 27m_vs_30m."""

from pathlib import Path

from measuring import seconds_a_call

from majorrl.plan import assemble

PEER, UNIT = "the official MAT", "decisions of all copies a second"
SETTINGS = {
    "task": f"{Path(__file__).parents[1] / 'crowd.py'}:Crowd",
    "env": {"agents": 27, "size": 1288, "options": 36},
    "algo": "mat",
    "preset": "paper",
    "envs": 32,
    "compile_after": 0,
}


def ours(seed):
    """As a rollout worker does, with the values and the drawing of noise."""
    import numpy as np

    from majorrl.networks import one_thread, to_arrays
    from majorrl.rollout.acting import draw_noise
    from majorrl.rollout.collector import Collector

    plan, random = assemble(SETTINGS), np.random.default_rng(seed)
    collector = Collector(plan, range(plan.config.envs))
    collector.collect(to_arrays(collector.policy.state_dict()), iteration=0)
    player, view, spec = collector.player, collector.env.reset(np.arange(plan.config.envs)), plan.spec
    with one_thread():
        return 1 / seconds_a_call(
            lambda: player.act(player.look(view), draw_noise(spec, random, len(view.present))), 2.0
        )
