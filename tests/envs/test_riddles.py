import gymnasium
import numpy as np
import pytest
import riddles
from pettingzoo import AECEnv
from pettingzoo.utils.conversions import aec_to_parallel
from riddles import RIDDLES


def name_the_cue(agent, seen):
    return seen[:3].argmax()


def read_nested(agent, seen):
    if agent == "dict":
        return 2 * (seen["high"] - 1) + int(seen["more"][1]["low"][0])
    return 2 * int(seen[0][0]) + seen[1] if agent == "tuple" else seen + 2


def find_blob(agent, seen):
    row, column = divmod(seen["image"][..., 0].argmax(), 48)
    return np.array([row // 24 * 2 + column // 24, seen["vector"].argmax()])


def find_door(agent, seen):
    row, column = divmod(seen[..., 1].argmax(), 7)
    return [row == 0, row == 6, column == 0, column == 6].index(True)


def answer_mixed(agent, seen):
    return np.array(riddles.Mixed.answers[agent][seen.argmax()], np.float32 if agent == "levers" else np.int8)


def remember():
    cues = {}

    def script(agent, seen):
        if seen[3] == 0:
            cues[agent] = name_the_cue(agent, seen)
        return cues[agent]

    return script


SCRIPTS = {
    "sizes": lambda agent, seen: seen.argmax() + {"tiny": 5, "huge": -1, "far": -7}[agent],
    "mixed": answer_mixed,
    "unbounded": lambda agent, seen: 2 + 2 * seen[1:],
    "nested": read_nested,
    "pixels": find_blob,
    "grid": find_door,
    "masked": lambda agent, seen: np.flatnonzero(seen["action_mask"])[-1],
    "masked_info": lambda agent, seen: np.flatnonzero(seen)[-1],
    "corridor": lambda agent, seen: 1 if seen[1] < 0.5 else 2,
    "reach": lambda agent, seen: np.clip(10 * (seen[2:] - seen[:2]), -1, 1),
    "recall": remember(),
    "matching": lambda agent, seen: 0,
}


def play(name, script=None, episodes=100):
    """Each episode's return. Without a script, actions are random and legal."""
    env = getattr(riddles, name)()
    env = aec_to_parallel(env) if isinstance(env, AECEnv) else env
    if name == "single":
        sees, does = {"agent": env.observation_space}, {"agent": env.action_space}
    elif isinstance(env, gymnasium.Env):
        sees, does = env.observation_spaces, env.action_spaces
    else:
        sees = {agent: env.observation_space(agent) for agent in env.possible_agents}
        does = {agent: env.action_space(agent) for agent in env.possible_agents}
    for seed, space in enumerate(does.values(), start=episodes):
        space.seed(seed)

    def act(agent, seen, info):
        if script:
            assert sees[agent].contains(seen)
            return script(agent, seen)
        return does[agent].sample((seen if name == "masked" else info).get("action_mask"))

    returns = np.zeros(episodes)
    for episode in range(episodes):
        (seen, infos), over = env.reset(seed=episode), False
        while not over:
            if name == "single":
                seen, reward, _, over, _ = env.step(act("agent", seen, infos))
            else:
                present = list(env.agents)
                actions = {one: act(one, seen[one], infos.get(one, {})) for one in present if one in seen}
                seen, rewards, terminations, _, infos = env.step(actions)
                reward = sum(rewards[agent] for agent in present) / len(present)
                over = terminations.get("__all__", not env.agents)
            returns[episode] += reward
    return returns


def near(returns):
    return pytest.approx(returns.mean(), abs=3.5 * returns.std() / len(returns) ** 0.5 + 1e-5)


@pytest.mark.parametrize("name", RIDDLES)
def test_random_play_earns_chance(name):
    assert RIDDLES[name].chance == near(play(name))


@pytest.mark.parametrize("name", RIDDLES)
def test_a_script_earns_the_best_from_its_own_observations(name):
    script = (lambda agent, seen: 0) if name == "forever" else SCRIPTS.get(name, name_the_cue)
    assert RIDDLES[name].best == near(play(name, script, episodes=30))


@pytest.mark.parametrize(
    ("name", "actions", "complaint"),
    [
        ("shifts", {"early": 0, "late": 0}, "were addressed"),
        ("favours", {"giver": 0}, "were addressed"),
        ("sizes", {"tiny": 0, "huge": 0, "far": -7}, "not in Discrete"),
    ],
)
def test_wrong_actions_are_caught(name, actions, complaint):
    env = getattr(riddles, name)()
    env.reset(seed=0)
    with pytest.raises(AssertionError, match=complaint):
        env.step(actions)


def test_a_masked_action_is_caught():
    env = riddles.masked_info()
    _, infos = env.reset(seed=0)
    with pytest.raises(AssertionError, match="forbids"):
        env.step({agent: info["action_mask"].argmin() for agent, info in infos.items()})


def test_the_state_predicts_the_reward():
    env = riddles.stateful()
    seen, _ = env.reset(seed=0)
    while env.agents:
        state = env.state()
        seen, rewards, *_ = env.step({agent: seen[agent].argmax() for agent in env.agents})
        assert env.state_space.contains(state)
        assert rewards["left"] == 1 + state[0]


@pytest.mark.parametrize("time_limit", [True, False])
def test_forever_ends_either_way(time_limit):
    env = riddles.forever(time_limit)
    env.reset()
    for _ in range(10):
        _, _, terminations, truncations, _ = env.step({"left": 0, "right": 0})
    assert (terminations["left"], truncations["left"]) == (not time_limit, time_limit)
