"""Spaces, as the codec reads and answers them from a spec alone."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Sequence, Text, Tuple
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_equal
from pydantic import TypeAdapter

from majorrl_envs import Agent, InputError, Part, Spec
from majorrl_envs.adapters.codec import Codec
from majorrl_envs.registry import find, resolve

VECTOR = Box(-1, 1, (2,))
TWO = Discrete(2)
SPEC = TypeAdapter(Spec)


class Still:
    """Has the given spaces, and never moves."""

    def __init__(self, observations, actions, info):
        self.observation_spaces, self.action_spaces, self.info = observations, actions, info
        self.possible_agents = list(observations)

    def reset(self, seed=None):
        first = {agent: space.sample() for agent, space in self.observation_spaces.items()}
        return first, dict.fromkeys(first, self.info)

    step = None


def spec_of(*observations, actions=(TWO,), info=None):
    count = max(len(observations), len(actions))
    team = [dict(zip("abc", (spaces * count)[:count], strict=False)) for spaces in (observations, actions)]
    return resolve(lambda: Still(*team, info or {}), {}).spec()


def parts(spec, **observations):
    return {name: part[0] for name, part in Codec(spec).view(observations).observations.items()}


@st.composite
def boxes(draw):
    dtype = np.dtype(draw(st.sampled_from(["f2", "f4", "f8", "i1", "u1", "i4", "i8", "u8", "?"])))
    shape = draw(st.sampled_from([(), (1,), (3,), (2, 2)]))
    if dtype.kind == "f":
        numbers = st.floats(width=8 * dtype.itemsize, allow_nan=False)
    else:
        numbers = (
            st.booleans() if dtype.kind == "b" else st.integers(np.iinfo(dtype).min, np.iinfo(dtype).max)
        )
    pair = st.tuples(numbers, numbers).map(sorted).filter(lambda ends: ends[0] < np.inf and ends[1] > -np.inf)
    ends = np.array([draw(pair) for _ in range(int(np.prod(shape)))], dtype)
    return Box(ends[:, 0].reshape(shape), ends[:, 1].reshape(shape), shape, dtype)


starts = st.integers(-100, 100)
leaves = st.one_of(
    boxes(),
    st.builds(Discrete, st.integers(1, 5), start=starts),
    st.builds(lambda start: MultiDiscrete([[2, 3], [4, 1]], start=[[start, 0], [1, -start]]), starts),
    st.builds(MultiBinary, st.sampled_from([1, 3, [2, 2]])),
)
action_spaces = st.recursive(
    leaves,
    lambda inner: (
        st.lists(inner, min_size=1, max_size=3).map(Tuple)
        | st.dictionaries(st.sampled_from(["x", "y", 0]), inner, min_size=1).map(Dict)
    ),
    max_leaves=4,
)


@settings(max_examples=200)
@pytest.mark.filterwarnings("error::RuntimeWarning:majorrl_envs")
@given(st.lists(action_spaces, min_size=1, max_size=2), st.data())
def test_every_action_is_in_its_space_after_the_spec_is_stored(spaces, data):
    spec = spec_of(VECTOR, actions=tuple(spaces))
    stored = SPEC.validate_python(
        json.loads(json.dumps(SPEC.dump_python(spec, mode="json"), allow_nan=False))
    )
    assert stored == spec == SPEC.validate_json(SPEC.dump_json(spec))
    values = st.floats(-1, 1, width=32) | st.floats(width=32, allow_nan=False, allow_infinity=False)
    for agent, space in zip(stored.agents, spaces, strict=True):
        slots = np.zeros(spec.used_slots.shape[1], np.float32)
        slots[: len(agent.choices)] = [data.draw(st.integers(0, size - 1)) for size in agent.choices]
        slots[len(spec.choices) :] = [data.draw(values) for _ in range(spec.continuous)]
        assert space.contains(Codec(stored).action(agent.name, slots))


@pytest.mark.parametrize(
    ("space", "slots", "expected"),
    [
        (Discrete(3, start=-1), [0], -1),
        (MultiDiscrete([2, 3], start=[5, -2]), [1, 2], [6, 0]),
        (Box(10, 20, (4,)), [-3, -1, 0.5, 1], [10, 10, 17.5, 20]),
        (Box(0, 2, (4,), int), [-0.34, -0.33, 0.33, 0.34], [0, 1, 1, 2]),
        (Box(-np.inf, np.inf, (2,)), [0, 5], [0, np.sinh(5)]),
        (Box(np.finfo("f4").min, np.finfo("f4").max, (1,)), [-2], [np.sinh(-2)]),
        (Box(3, np.inf, (3,)), [-2, -1, 1], [3, 3, 3 + np.sinh(2)]),
        (Box(-np.inf, 3, (2,)), [1, -1], [3, 3 - np.sinh(2)]),
        (Box(1e10, 2e10, (1,)), [0], [1.5e10]),
    ],
)
def test_slots_span_the_space(space, slots, expected):
    action = Codec(spec_of(VECTOR, actions=(space,))).action("a", np.array(slots, np.float32))
    assert_allclose(action, expected, rtol=1e-6)


def test_a_mixed_team_shares_slots():
    nested = Dict(aim=Box(0, 2, (1,)), fire=MultiBinary(2), move=Discrete(3, start=1))
    spec = spec_of(VECTOR, actions=(nested, Discrete(5), VECTOR))
    assert (spec.choices, spec.continuous, spec.observed_alike) == ((5, 2, 3), 2, True)
    codec, slots = Codec(spec), np.array([1, 0, 2, 0.5, -1], np.float32)
    assert_equal(
        [codec.action(name, slots) for name in "abc"],
        [{"aim": [1.5], "fire": [1, 0], "move": 3}, 1, [0.5, -1]],
    )


@pytest.mark.parametrize(
    ("space", "name", "shape", "dtype"),
    [
        (Box(0, 1, ()), "vector", (1,), "float32"),
        (Box(0, 1, (5, 5, 3)), "vector", (5, 5, 3), "float32"),
        (MultiDiscrete([2, 3]), "vector", (5,), "float32"),
        (MultiBinary([2, 3]), "vector", (2, 3), "float32"),
        (Box(0, 255, (4, 20), np.uint8), "vector", (4, 20), "float32"),
        (Box(-np.inf, np.inf, (40, 40)), "vector", (40, 40), "float32"),
        (Box(0, 255, (16, 20), np.uint8), "image", (16, 20, 1), "uint8"),
        (Box(0, 255, (3, 8, 10), np.uint8), "image", (8, 10, 3), "uint8"),
        (Box(0, 255, (6, 7, 12), np.uint8), "image", (6, 7, 12), "uint8"),
        (Box(0, 1, (12, 40, 48)), "image", (40, 48, 12), "uint8"),
        (Dict(sensors=Dict(lidar=VECTOR)), "sensors.lidar", (2,), "float32"),
        (Tuple([TWO]), "0", (2,), "float32"),
    ],
)
def test_each_leaf_is_a_part(space, name, shape, dtype):
    assert spec_of(space).observations == {name: Part(shape, dtype)}


def test_values_reach_their_parts():
    space = Dict(cue=MultiDiscrete([2, 3], start=[1, -1]), depth=Box(-1, 1, (1, 36, 40)))
    depth = np.full((1, 36, 40), -1.0)
    depth[0, 2, 3:5] = 1.1, 0.2
    read = parts(spec_of(space), a={"cue": [2, -1], "depth": depth})
    assert read["cue"].tolist() == [[0, 1, 1, 0, 0]]
    assert read["depth"][0, 2, 2:5, 0].tolist() == [0, 255, 153]


def test_unlike_agents_are_padded():
    image = Box(0, 255, (2, 2, 1), np.uint8)
    spec = spec_of(
        Dict(x=Box(0, 9, (2, 2)), y=Box(0, 9, (1, 2))), Dict(x=VECTOR, y=Box(0, 9, (2, 1))), Dict(x=image)
    )
    assert not spec.observed_alike
    read = parts(spec, a={"x": [[1, 2], [3, 4]], "y": [[5, 6]]}, b={"x": [1, -1], "y": [[7], [8]]})
    assert read["x"].tolist() == [[1, 2, 3, 4], [1, -1, 0, 0], [0, 0, 0, 0]]
    assert read["y"][:2].tolist() == [[[5, 6], [0, 0]], [[7, 0], [8, 0]]]
    assert spec.observations["x.image"] == Part((2, 2, 1), "uint8")
    assert not spec_of(VECTOR, Box(0, 1, (2,))).observed_alike


@pytest.mark.parametrize(
    ("space", "observation", "message"),
    [
        (VECTOR, [1], r"a's observation 'vector' has shape \(1,\), not \(2,\)"),
        (VECTOR, [1, [2]], "ragged"),
        (VECTOR, ["1", "2"], "not numeric"),
        (VECTOR, [0, np.nan], "a's observation 'vector' is not finite"),
        (Dict(x=VECTOR), {}, "a's observation 'x' is missing"),
        (Discrete(2, start=1), 0, "holds 0, not a whole number from 1 to 2"),
        (TWO, 0.5, "holds 0.5"),
        (Box(0, 1, (36, 36)), np.full((36, 36), np.nan), "'image' is not finite"),
        (Box(0, 1, (36, 36)), np.full((36, 36), 200), "far outside the bounds"),
        (Box(0, 255, (2, 2, 1), np.uint8), np.full((2, 2, 1), 0.5), "0 to 255"),
    ],
)
def test_a_wrong_observation_is_named(space, observation, message):
    with pytest.raises(InputError, match=message):
        parts(spec_of(space), a=observation)


@pytest.mark.parametrize(
    ("observation", "action", "message"),
    [
        (Dict(chat=Text(5)), TWO, "a's observation space at 'chat' is Text.*not supported"),
        (VECTOR, Tuple([TWO, Sequence(TWO)]), "a's action space at '1' is Sequence"),
        (Discrete(10**9), TWO, "a's observation space.*options"),
        (VECTOR, Box(0, 1, (0,)), "a's action space is empty"),
    ],
)
def test_an_unsupported_space_is_named(observation, action, message):
    with pytest.raises(InputError, match=message):
        spec_of(observation, actions=(action,))


@pytest.mark.parametrize(
    ("space", "mask"),
    [
        (MultiDiscrete([2, 3]), np.array([0, 1, 1, 0, 1.0])),
        (MultiDiscrete([2, 3]), (np.array([False, True]), [1, 0, 1])),
        (Dict(a=TWO, b=VECTOR, c=Discrete(3)), {"c": [1, 0, 1], "b": None, "a": [0, 1]}),
    ],
)
def test_a_mask_in_info_is_flat_or_nested(space, mask):
    codec = Codec(spec_of(VECTOR, actions=(space, Discrete(4)), info={}))
    view = codec.view({"a": [0, 0]}, {"a": {"action_mask": mask}})
    assert view.action_mask[0].tolist() == [[0, 1, 0, 0, 1, 0, 1], [1, 1, 1, 1, 0, 0, 0]]
    assert_equal(codec.view({"a": [0, 0]}).action_mask[0], codec.spec.own_options)


@pytest.mark.parametrize(
    ("infos", "message"),
    [
        (None, "infos="),
        ({"action_mask": [1] * 5}, "dict by agent"),
        ({"a": {"action_mask": [1, 1]}}, "a's action_mask has 2 entries, not 5"),
        ({"a": {"action_mask": ([1, 1, 1], [1, 1])}}, "lengths"),
        ({"a": {"action_mask": [1, 1, 0, 0, 0]}}, "no legal action"),
        ({"a": {"action_mask": [0, -np.inf, 0, 0, 0]}}, "only 0 and 1"),
    ],
)
def test_a_wrong_mask_is_named(infos, message):
    spec = spec_of(VECTOR, actions=(MultiDiscrete([2, 3]),), info={"action_mask": np.ones(5)})
    with pytest.raises(InputError, match=message):
        Codec(spec).view({"a": [0, 0]}, infos)


def test_a_mask_is_not_learned_from():
    spec = spec_of(Dict(action_mask=Box(1, 1, (2,), np.int8)))
    view = Codec(spec).view({"a": {"action_mask": [0, 1]}})
    assert_equal((view.observations, view.action_mask), ({"vector": [[[0]]]}, [[[False, True]]]))
    with pytest.raises(InputError, match="a's action_mask is missing"):
        Codec(spec).view({"a": {}})


def test_a_spec_without_native_spaces_takes_its_parts_and_a_state():
    codec = Codec(Spec((Agent("0", (3,), 1), Agent("1", (2, 2))), {"vector": Part((2,), "float32")}, 3))
    view = codec.view({1: [1, 2]})
    assert_equal((view.present, view.state.shape), ([[False, True]], (1, 0)))
    assert_equal(codec.view({0: {"vector": [1, 2]}}, state=[[1, 2, 3]]).state, [[1, 2, 3]])
    assert_equal([codec.action(agent, np.array([1, 0, 7.0])) for agent in (0, 1)], [(1, [1]), [1, 0]])
    for wrong, message in [({"state": [1]}, "1 values, not 3"), ({"state": [1, 2, np.inf]}, "not finite")]:
        with pytest.raises(InputError, match=message):
            codec.view({}, **wrong)
    with pytest.raises(InputError, match="Unknown agent '2'"):
        codec.view({2: [1, 2]})


def test_a_spec_stored_before_native_spaces_still_matches():
    manifest = next((Path(__file__).parents[1] / "runs/format-1/checkpoints").glob("*.json"))
    stored = SPEC.validate_python(json.loads(manifest.read_text())["spec"])
    assert stored == find("drones/flock", {"drones": 2, "observation": "depth"}).spec()


def test_finding_a_task_and_the_codec_import_no_simulator():
    script = (
        "import sys, majorrl_envs.adapters.codec; from majorrl_envs.registry import find;"
        "find('gym/CartPole-v1', {}); find('mpe2.simple_spread_v4:env', {});"
        "print({'gymnasium', 'pettingzoo', 'mpe2', 'torch', 'ray'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
