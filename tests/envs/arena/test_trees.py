"""The scripted styles, and what they show of the game."""

import numpy as np
import pytest
from arenas import score
from hypothesis import given
from hypothesis import strategies as st

from majorrl_envs.arena.styles import STYLES
from majorrl_envs.arena.terms import ACTIONS, FIRST_BUTTON, FORWARD
from majorrl_envs.arena.trees import DONE, Deed, Leaf, flatten, selector, sequence

LEAVES = st.builds(Leaf, st.just(Deed.TEST), st.integers(0, 7))
TREES = st.recursive(
    LEAVES,
    lambda nodes: st.builds(
        lambda kind, children: kind(*children),
        st.sampled_from([selector, sequence]),
        st.lists(nodes, min_size=1),
    ),
)


@given(TREES, st.lists(st.booleans(), min_size=8, max_size=8))
def test_a_flattened_tree_visits_the_leaves_that_recursion_would(tree, truths):
    expected, visited = [], []

    def run(node):
        if isinstance(node, Leaf):
            expected.append(node.subject)
            return truths[node.subject]
        return (all if node.needs_all else any)(map(run, node.children))

    run(tree)
    leaves, (at,) = flatten([tree])
    while at != DONE:
        visited.append(leaves[at]["subject"])
        at = leaves[at]["on_success" if truths[visited[-1]] else "on_failure"]
    assert visited == expected


@pytest.mark.parametrize(
    ("winner", "loser"), [("striker", "thrower"), ("thrower", "turtle"), ("turtle", "striker")]
)
def test_three_styles_beat_each_other_in_a_cycle(winner, loser):
    assert score(winner, loser) > 0.6


@pytest.mark.parametrize(
    ("action", "otherwise"),
    [
        *((action, 0) for action in range(len(ACTIONS))),
        *((a, FORWARD) for a in range(FIRST_BUTTON, len(ACTIONS))),
    ],
)
def test_every_one_button_strategy_loses_to_some_tree(action, otherwise):
    def mash(mask):
        return np.where(mask[:, action], action, otherwise * mask[:, otherwise])

    assert any(score(style, mash, matches=100) > 0.8 for style in reversed(STYLES))
