"""Matches for the arena's tests."""

from pathlib import Path

import numpy as np

from majorrl_envs import make
from majorrl_envs.arena.terms import ACTIONS
from majorrl_envs.yaml_text import to_yaml

WAIT = {"kind": "boon"}
# Round numbers, so that the rules can be worked by hand whatever the built-in balance is.
DUMMY = {
    "health": 1000,
    "speed": 20,
    "attack": [{"damage": 100, "reach": 150, "stun": 5}, {"damage": 200, "reach": 150, "stun": 5}],
    "guard": {"kind": "guard", "startup": 1, "active": 3, "recovery": 0},
    "grab": {"kind": "grab", "startup": 3, "damage": 80, "reach": 150, "knockdown": True},
    "dash": {"kind": "dash", "startup": 1, "active": 3, "recovery": 0, "lunge": 50},
    "skill_1": WAIT,
    "skill_2": WAIT,
    "ultimate": WAIT,
}


def write_roster(folder, scroll=WAIT, **changes):
    path = Path(folder, "roster.yaml")
    roster = {"characters": {"dummy": DUMMY | changes}, "summons": {"none": WAIT}, "scrolls": {"one": scroll}}
    path.write_text(to_yaml(roster))
    return path


class Bout:
    """One match of two dummies, `gap` apart, played by the actions' names."""

    def __init__(self, folder, gap=100, rewards=None, **changes):
        self.env = make("arena", 1, roster=write_roster(folder, **changes), rewards=rewards or {})
        self.env.reset(np.array([0]))
        self.fighters = self.env.matches["sides"]["fighter"][0]
        self.fighters["x"], self.fighters["y"] = (-gap // 2, gap // 2), 0

    def __getitem__(self, field):
        return self.fighters[field].tolist()

    def play(self, first="", second="", ticks=None):
        """Each seat's actions are words, where a dot or the end of them is idling. Returns the rewards."""
        plans = [words.replace(".", "idle").split() for words in (first, second)]
        total = np.zeros(2)
        for tick in range(ticks or max(map(len, plans))):
            actions = [ACTIONS.index(plan[tick]) if tick < len(plan) else 0 for plan in plans]
            self.step = self.env.step(np.reshape(actions, (1, 2, 1)))
            total += self.step.rewards[0]
        return total.tolist()

    def legal(self, seat):
        return {ACTIONS[action] for action in self.step.view.action_mask[0, seat].nonzero()[0]}


def brawl(view, random):
    """Random legal actions that lean to closing in and to buttons, so that much happens."""
    leaning = np.array([0, 2, 1, 0, 0, 0, 0, 0, 1, 2, 0, 1, 0, 2, 2, 3, 2, 2])
    scores = random.gumbel(size=view.action_mask.shape) + leaning
    return np.where(view.action_mask, scores, -np.inf).argmax(2)[..., None]


def score(first, second, matches=400):
    """The first seat's share of wins. A player is a tree's style, or a function of a seat's masks."""
    env = make("arena", matches)
    view, results = env.reset(np.arange(matches)), np.full(matches, np.nan)
    while np.isnan(results).any():
        actions = [
            env.tree_actions(player, seat) if isinstance(player, str) else player(view.action_mask[:, seat])
            for seat, player in enumerate((first, second))
        ]
        step = env.step(np.stack(actions, axis=1)[..., None])
        view, so_far = step.view, results[step.ended]
        if step.final:
            results[step.ended] = np.where(np.isnan(so_far), step.final.info["result"][:, 0], so_far)
    return np.mean(results > 0)
