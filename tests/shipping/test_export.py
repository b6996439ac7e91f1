"""Converting takes seconds, so a few files cover the families, and the module that is traced the rest."""

import json
import runpy
import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
import torch.nn.functional as F
from gymnasium import spaces
from riddles import Cues
from torch import nn
from toys import scramble
from typer.testing import CliRunner

import majorrl
import majorrl_envs
from majorrl import networks
from majorrl.cli.app import app
from majorrl.errors import InputError, RunError
from majorrl.networks import load_arrays
from majorrl.runs.folder import RunFolder
from majorrl.shipping import checking, onnx_file
from majorrl.shipping.decider import Decider
from majorrl.shipping.operators import PlainOperators
from majorrl.shipping.probes import draw_inputs
from majorrl.shipping.source import open_source

TESTS = Path(__file__).parents[1]
LEAGUE, CARTPOLE = TESTS / "runs" / "format-2-league", TESTS / "runs" / "format-3"
TINY = {"steps": 32, "envs": 4, "horizon": 8, "minibatches": 1, "epochs": 1, "model.width": 8}
TINY |= {"workers": 0, "tracking": False, "quiet": True, "eval_episodes": 0, "precision": "float32"}
Player = runpy.run_path(TESTS.parent / "deploy" / "play_onnx.py")["Player"]


class Motley(Cues):
    """Two agents with nothing alike, one of whom comes late. Every part of an action shows in the reward."""

    names = ("pilot", "guest")

    def spaces(self, agent):
        if agent == "guest":
            seen = spaces.Dict({"it's": spaces.Box(-9, 9, (2,)), "action_mask": spaces.MultiBinary(3)})
            return seen, spaces.Discrete(3, start=-1)
        seen = {"it's": spaces.Box(-9, 9, (3,)), "cue": spaces.Discrete(3, start=5)}
        levers = spaces.Box(np.float32([2, 0]), np.float32([10, np.inf]))
        action = {
            "dials": spaces.MultiDiscrete([2, 4]),
            "levers": levers,
            "notch": spaces.Box(0, 50, (), int),
        }
        return spaces.Dict(seen), spaces.Dict(action)

    def on_duty(self, agent):
        return agent == "pilot" or self.time > 2

    def observe(self, agent):
        numbers = self.random.uniform(-9, 9, 3).astype(np.float32)
        if agent == "guest":
            return {"it's": numbers[:2], "action_mask": np.int8(np.arange(3) != self.cues[agent])}
        return {"it's": numbers, "cue": 5 + self.cues[agent]}

    def score(self, agent, action):
        if agent == "guest":
            assert action + 1 != self.cues[agent], "a masked action was taken"
            return action
        return action["dials"] @ [1, 2] + action["levers"].sum() + action["notch"]


class Camera(Cues):
    def spaces(self, agent):
        return spaces.Box(0, 1, (3, 38, 45)), spaces.Discrete(3)

    def observe(self, agent):
        return self.random.random((3, 38, 45), np.float32) ** (1 + self.cues[agent])


class Uneven(Cues):
    """A game whose seats differ in their options and their bounds."""

    length = 2

    def spaces(self, agent):
        options, reach = (2, 1) if agent == "left" else (4, 30)
        return spaces.Box(0, 1, (3,)), spaces.Tuple([spaces.Discrete(options), spaces.Box(0, reach, (1,))])

    def score(self, agent, action):
        return action[0]


class Direction(nn.Module):
    """It makes NaN of an absent agent's zeros."""

    def __init__(self, shapes, width):
        super().__init__()
        self.layer = nn.Linear(shapes["it's"][0], width)

    def forward(self, observations):
        return self.layer(observations["it's"] / observations["it's"].norm(dim=1, keepdim=True))


def returns(player, task, greedy):
    env, totals = majorrl_envs.parallel_env(task), []
    for seed in range(2):
        (observations, _), total = env.reset(seed=seed), 0
        player.reset(seed)
        while env.agents:
            observations, rewards, *_ = env.step(player.act({n: observations[n] for n in env.agents}, greedy))
            total += sum(rewards.values())
        totals.append(total)
    return totals


def eagerly(source):
    def run(inputs):
        outputs = Decider(source, list(inputs))(*map(torch.from_numpy, inputs.values()))
        return {name: output.numpy(force=True) for name, output in outputs.items()}

    return run


def scrambled(path):
    source = open_source(RunFolder(path), None, False, None)
    scramble(source.network)
    return source


@pytest.mark.parametrize(
    ("task", "settings"),
    [
        (Motley, {"algo": "mat", "frames": 2, "action_repeat": 3}),
        (Motley, {"algo": "mappo", "model.gru": True, "encoder": Direction}),
        (Camera, {"algo": "mvdan", "frames": 2, "model.images": "thumbnail", "q.replay": 1000}),
    ],
)
def test_a_file_earns_the_same_return_through_onnxruntime_alone(task, settings, tmp_path, monkeypatch):
    run = majorrl.train(task, **TINY | settings)
    # Barely trained weights would do much the same, whatever they were shown.
    monkeypatch.setattr(networks, "load_arrays", lambda *given: (load_arrays(*given), scramble(given[0])))
    report = majorrl.export(run.path, tmp_path / "new" / "policy.onnx", trust_code=True)
    assert report["difference"] < 1e-4
    player, policy = Player(report["file"]), majorrl.load(run.path, trust_code=True)
    for greedy in (True, False):
        assert returns(player, task, greedy) == pytest.approx(returns(policy, task, greedy), rel=1e-5)


@pytest.mark.parametrize(
    ("task", "settings"),
    [
        (Motley, {"algo": "mat-dec"}),
        (Motley, {"algo": "happo", "model.gru": True, "frames": 3}),
        (Camera, {"algo": "mappo", "model.images": "tiles", "frames": 2}),
    ],
)
def test_the_traced_module_acts_as_evaluation_does(task, settings):
    source = scrambled(majorrl.train(task, **TINY | settings).path)
    assert checking.check_exact(source, eagerly(source)) < 1e-5


def test_a_member_acts_in_the_units_of_its_seat():
    rules = {"method": "neupl", "population": 2, "round_steps": 32, "games": 2}
    source = scrambled(majorrl.league(Uneven, league=rules, **TINY).path)
    assert checking.check_exact(source, eagerly(source)) < 1e-5
    inputs = draw_inputs(source, np.random.default_rng(0), 200)
    outputs, is_left = eagerly(source)(inputs), inputs["observation.seat"][:, 0, 0] == 1
    for name in ("discrete_actions", "continuous_actions"):
        assert outputs[name][is_left].max() <= 1 < outputs[name][~is_left].max()


@pytest.mark.parametrize("shape", [(3, 48, 64), (12, 38, 45), (1, 7, 5), (4, 84, 84), (3, 1, 2)])
def test_thumbnails_are_torchs_to_the_bit(shape):
    planes = torch.randint(256, (4, *shape), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    size = tuple(-(-side // 4) for side in shape[1:])
    with PlainOperators():
        plain = F.interpolate(planes, size, mode="bilinear", antialias=True)
    assert torch.equal(plain, F.interpolate(planes, size, mode="bilinear", antialias=True))


def test_the_command_writes_a_fighter_in_int8_that_tells_how_to_play_it(tmp_path):
    words = ["export", str(LEAGUE), "--to", str(tmp_path / "fighter.onnx"), "--int8", "--json"]
    report = json.loads(CliRunner().invoke(app, words, catch_exceptions=False).stdout)
    data = Path(report["file"]).read_bytes()
    operators = {node.op_type for node in onnx.load_from_string(data).graph.node}
    assert operators & {"MatMul", "Gemm", "MatMulInteger"} == {"MatMulInteger"}
    assert str(TESTS.parent).encode() not in data
    facts = Player(data).facts
    assert (facts["member"], facts["int8"], facts["seated"]) == (report["member"], True, True)
    assert [agent["name"] for agent in facts["agents"]] == ["fighter_0", "fighter_1"]

    source, (names, run) = scrambled(LEAGUE), onnx_file.load(data)
    assert names == [
        *(f"observation.{part}" for part in ("basic", "buff", "element")),
        "action_mask",
        "noise",
    ]
    inputs = draw_inputs(source, np.random.default_rng(0), 100)
    assert np.take_along_axis(inputs["action_mask"], run(inputs)["discrete_actions"], 2).all()
    with pytest.raises(RunError, match=r"only \d+% of the actions"):
        checking.check_rounded(source, run)  # of other weights


@pytest.mark.parametrize("fault", [2e-4, np.nan])
@pytest.mark.parametrize("size", [1, 7])
def test_a_file_that_differs_from_torch_is_not_written(fault, size, tmp_path, monkeypatch):
    right = eagerly(open_source(RunFolder(CARTPOLE), None, False, None))

    def wrong(inputs):
        outputs = right(inputs)
        return outputs | {"q_values": outputs["q_values"] + (fault if len(inputs["noise"]) == size else 0)}

    monkeypatch.setattr(onnx_file, "convert", lambda *_: b"wrong")
    monkeypatch.setattr(onnx_file, "load", lambda _: ([], wrong))
    (tmp_path / "policy.onnx").write_text("the last one")
    with pytest.raises(RunError, match="q_values differ from torch's"):
        majorrl.export(CARTPOLE, tmp_path / "policy.onnx")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["the last one"]


def test_a_users_encoder_is_imported_only_on_trust_and_must_be_traceable(tmp_path):
    (tmp_path / "moody.py").write_text(
        "import torch\n"
        "class Moody(torch.nn.Module):\n"
        "    def __init__(self, shapes, width): super().__init__()\n"
        "    def forward(self, seen): return seen['vector'] * (1 if seen['vector'].any() else 2)\n"
    )
    run = majorrl.train(Cues, algo="mappo", encoder=f"{tmp_path}/moody.py:Moody", **TINY)
    export = partial(majorrl.export, run.path, tmp_path / "policy.onnx")
    with pytest.raises(InputError, match="trust_code"):
        export()
    with pytest.raises(InputError, match="must not branch on data"):
        export(trust_code=True)


@pytest.mark.parametrize(
    ("path", "name", "options", "message"),
    [
        (CARTPOLE, "config.yaml", {}, r"must end in \.onnx or \.tflite"),
        (CARTPOLE, "folder.onnx", {}, "is a folder"),
        (CARTPOLE, CARTPOLE / "run.json" / "a.onnx", {}, "not a folder that you may write to"),
        (CARTPOLE, "a.onnx", {"member": "nash"}, "is for leagues"),
        (LEAGUE, "a.onnx", {"member": "striker"}, "is a script"),
        (LEAGUE, "a.onnx", {"member": "nobody"}, "Unknown member"),
        (LEAGUE, "a.onnx", {"best": True}, "no best checkpoint"),
        (TESTS, "a.onnx", {}, "not a run folder"),
    ],
)
def test_bad_input_is_named(path, name, options, message, tmp_path):
    (tmp_path / "folder.onnx").mkdir()
    with pytest.raises(InputError, match=message):
        majorrl.export(path, tmp_path / name, **options)


def test_a_missing_library_names_its_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "litert_torch", None)
    with pytest.raises(InputError, match=r"\.\[litert\]"):
        majorrl.export(LEAGUE, tmp_path / "fighter.tflite")


@pytest.mark.skipif(not find_spec("litert_torch"), reason="needs the litert extra")
def test_litert_plays_the_fighter_and_holds_its_facts(tmp_path):
    from majorrl.shipping import litert_file

    data = Path(majorrl.export(LEAGUE, tmp_path / "fighter.tflite", int8=True)["file"]).read_bytes()
    source = open_source(RunFolder(LEAGUE), None, False, None)
    assert checking.check_rounded(source, litert_file.load(data)[1]) > 0.95
    model = litert_file.flatbuffer_utils.read_model_from_bytearray(data)
    (entry,) = (entry for entry in model.metadata if entry.name == b"majorrl")
    assert json.loads(bytes(model.buffers[entry.buffer].data))["member"] == source.member.name
