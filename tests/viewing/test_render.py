"""Videos, read back as a player would."""

import json
from pathlib import Path

import imageio_ffmpeg
import lamps
import numpy as np
import pytest
from PIL import Image, ImageSequence
from typer.testing import CliRunner

import majorrl
from majorrl.cli.app import app
from majorrl.errors import InputError

LEAGUE = Path(__file__).parents[1] / "runs" / "format-2-league"
TINY = {"workers": 0, "tracking": False, "quiet": True, "eval_episodes": 0, "model": {"width": 8}}
TINY |= {"envs": 2, "horizon": 4, "steps": 8, "epochs": 1, "minibatches": 1}


def watch(file):
    """The frames, and the seconds that they last."""
    if file.suffix == ".gif":
        with Image.open(file) as gif:
            shown = [
                (np.array(one.convert("RGB")), one.info["duration"]) for one in ImageSequence.Iterator(gif)
            ]
        return np.array([frame for frame, _ in shown]), sum(time for _, time in shown) / 1000
    facts, *frames = imageio_ffmpeg.read_frames(file)
    return np.frombuffer(b"".join(frames), np.uint8).reshape(-1, *facts["size"][::-1], 3), facts["duration"]


def ticks_in(frames):
    return (frames[:, 50, 50, 1] / lamps.BRIGHTER).round().tolist()


@pytest.fixture(scope="module")
def lamp(tmp_path_factory):
    return majorrl.train("lamps:Lamp", out=tmp_path_factory.mktemp("lamp"), action_repeat=3, **TINY).path


@pytest.mark.parametrize("name", ["lamp.mp4", "-y a 'lamp' %d.gif"])
def test_every_tick_shows_at_true_speed_while_actions_are_held(lamp, tmp_path, name):
    result = majorrl.render(lamp, tmp_path / name, episodes=2)
    frames, seconds = watch(tmp_path / name)
    assert ticks_in(frames) == [0, 1, 2, 3, 4, 5, 6] * 2
    assert seconds == pytest.approx(14 / 5) == result["seconds"]
    assert [episode["return"] for episode in result["episodes"]] == [4, 4]  # two decisions, each held twice
    assert list(tmp_path.iterdir()) == [tmp_path / name]


def test_the_command_speeds_up_scales_and_cuts(lamp, tmp_path):
    file = tmp_path / "lamp.mp4"
    options = "--speed 4 --fps 10 --seconds 0.6 --width 331 --json"
    done = CliRunner().invoke(app, ["render", str(lamp), "--to", str(file), *options.split()])
    frames, seconds = watch(file)
    assert (ticks_in(frames), seconds, frames.shape[2]) == ([0, 2, 4, 6, 0, 2], 0.6, 330)
    assert len(json.loads(done.stdout)["episodes"]) == 1


@pytest.mark.parametrize("factory", [lamps.untold, lamps.passing_on])
def test_a_factory_need_not_take_a_render_mode(lamp, tmp_path, factory):
    majorrl.render(lamp, tmp_path / "lamp.mp4", task=factory)
    assert ticks_in(watch(tmp_path / "lamp.mp4")[0]) == [0, 1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(
    ("fault", "error", "message"),
    [
        ("blank", InputError, "cannot draw itself"),
        ("float", InputError, "uint8"),
        ("late", ZeroDivisionError, None),
    ],
)
def test_a_failure_leaves_the_old_video(lamp, tmp_path, fault, error, message):
    (file := tmp_path / "lamp.mp4").write_text("old")
    with pytest.raises(error, match=message):
        majorrl.render(lamp, file, env={"fault": fault})
    assert (list(tmp_path.iterdir()), file.read_text()) == ([file], "old")


def test_a_task_without_pictures_is_refused(toy, tmp_path):
    run = majorrl.train(**toy | TINY, algo="mappo", out=tmp_path / "run")
    with pytest.raises(InputError, match="toy cannot draw itself"):
        majorrl.render(run.path, tmp_path / "toy.mp4")


def test_drones_fly_as_in_evaluation(tmp_path):
    run = majorrl.train("drones/flock", algo="mat", out=tmp_path / "run", action_repeat=35, **TINY).path
    same = {"episodes": 1, "seed": 3, "greedy": True, "env": {"start": "random"}}
    (episode,) = majorrl.render(run, tmp_path / "flock.mp4", fps=2, **same)["episodes"]
    assert episode["return"] == pytest.approx(majorrl.evaluate(run, **same)["return"])
    assert watch(tmp_path / "flock.mp4")[1] == pytest.approx(242 / 48, abs=1)


def test_a_member_fights_a_tree_that_its_league_never_had(tmp_path):
    assert "kiter" not in [member["name"] for member in majorrl.status(LEAGUE)["members"]]
    line_up = {
        "member": "generalist-1",
        "against": "kiter",
        "character": "hexer",
        "opponent_character": "zoner",
    }
    (game,) = majorrl.render(LEAGUE, tmp_path / "arena.mp4", fps=1, **line_up)["episodes"]
    assert game["title"] == "generalist-1 v kiter"
    floor = watch(tmp_path / "arena.mp4")[0][0, 200:440].astype(int)
    for side, colour in ((floor[:, :400], "b264e8"), (floor[:, 400:], "3fa7f5")):
        assert (abs(side - list(bytes.fromhex(colour))).max(2) < 12).sum() > 300


def test_a_league_on_the_users_game(tmp_path):
    rules = {"generations": 1, "round_steps": 8, "games": 2}
    run = majorrl.league("lamps:Tug", out=tmp_path / "run", league=rules, **TINY)
    (game,) = majorrl.render(run.path, tmp_path / "tug.mp4")["episodes"]
    assert (game["result"], game["return"]) == ("won", 6)
    assert ticks_in(watch(tmp_path / "tug.mp4")[0]) == [0, 1, 2, 3, 4, 5, 6] + [6] * 5


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("run.json", {}, "must end in .mp4 or .gif"),
        ("nowhere/a.mp4", {}, "Cannot write in"),
        ("a.mp4", {"speed": float("nan")}, "speed=nan: must be"),
        ("a.mp4", {"episodes": 0}, "episodes=0: must be"),
        ("a.mp4", {"best": True}, "no best checkpoint"),
        ("a.mp4", {"member": "generalist-9"}, "Unknown member"),
        ("a.mp4", {"character": "hexor"}, "Did you mean 'hexer'"),
    ],
)
def test_bad_input(tmp_path, name, options, message):
    with pytest.raises(InputError, match=message):
        majorrl.render(LEAGUE, tmp_path / name, **options)
    assert not list(tmp_path.iterdir())
