"""OpenSpiel's own NFSP, on one core for a given time, to set beside `majorrl league openspiel/GAME`.

    python benchmarks/openspiel_nfsp.py kuhn_poker 300

The settings are those of OpenSpiel's poker examples. The time leaves out start-up and measuring.
"""

import sys
import time
from itertools import count, islice

import torch
from open_spiel.python import policy, rl_environment
from open_spiel.python.algorithms import exploitability
from open_spiel.python.pytorch import nfsp

REPORTS = 5


def average_policy(game, agents):
    table = policy.TabularPolicy(game)
    for state, row in zip(table.states, table.action_probability_array, strict=True):
        seat = state.current_player()
        seen = {
            "current_player": seat,
            "info_state": [state.information_state_tensor()] * 2,
            "legal_actions": [state.legal_actions()] * 2,
        }
        with agents[seat].temp_mode_as(nfsp.MODE.AVERAGE_POLICY):
            step = rl_environment.TimeStep(seen, rewards=None, discounts=None, step_type=None)
            row[:] = agents[seat].step(step, is_evaluation=True).probs
    return table


def curve(name, every, seed=0):
    """The seconds, the games and the exploitability, every so many seconds for ever."""
    torch.set_num_threads(1)
    env = rl_environment.Environment(name, players=2)
    env.seed(seed)
    sizes = env.observation_spec()["info_state"][0], env.action_spec()["num_actions"]
    settings = {"replay_buffer_capacity": 200_000, "epsilon_start": 0.06, "epsilon_end": 0.001}
    is_leduc = name == "leduc_poker"
    settings |= {"epsilon_decay_duration": 20_000_000 if is_leduc else 3_000_000}
    settings |= {"update_target_network_every": 19_200} if is_leduc else {}
    agents = [nfsp.NFSP(seat, *sizes, [128], 2_000_000, 0.1, **settings) for seat in range(2)]
    episodes = 0
    for report in count(1):
        until = time.monotonic() + every
        while time.monotonic() < until:
            step, episodes = env.reset(), episodes + 1
            while not step.last():
                step = env.step([agents[step.observations["current_player"]].step(step).action])
            for agent in agents:
                agent.step(step)
        yield (
            report * every,
            episodes,
            exploitability.exploitability(env.game, average_policy(env.game, agents)),
        )


def main(name, seconds):
    for at, episodes, found in islice(curve(name, seconds / REPORTS), REPORTS):
        print(f"{at:6.0f} s, {episodes:9,} games: exploitability {found:.4f}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]))
