"""The window, under real key events from an X server of the test's own."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from arenas import DUMMY, WAIT
from commands import wait_until

import majorrl
from majorrl.errors import InputError
from majorrl.runs.folder import RunFolder
from majorrl.runs.reopening import reopen
from majorrl.viewing.keys import Keyboard
from majorrl.viewing.rivals import TrainedRivals
from majorrl_envs.arena.terms import ACTIONS
from majorrl_envs.yaml_text import to_yaml

pygame = pytest.importorskip("pygame")

RUNS = Path(__file__).parents[1] / "runs"
TINY = {"workers": 0, "tracking": False, "quiet": True, "eval_episodes": 0, "model": {"width": 8}}
TINY |= {"envs": 2, "horizon": 4, "epochs": 1, "minibatches": 1}


@pytest.fixture(scope="module")
def roster(tmp_path_factory):
    """One blow, from anywhere, is a knockout."""
    frail = DUMMY | {"health": 100, "speed": 60, "attack": [{"damage": 100, "reach": 1000, "width": 300}]}
    cast = {"characters": {"ash": frail, "birch": frail}, "summons": {"none": WAIT}, "scrolls": {"one": WAIT}}
    (file := tmp_path_factory.mktemp("roster") / "roster.yaml").write_text(to_yaml(cast))
    return str(file)


@pytest.fixture(scope="module")
def league(tmp_path_factory, roster):
    """The bot `first` only ever idles."""
    rules = {
        "generations": 1,
        "round_steps": 8,
        "specialist_steps": 8,
        "sweeps": 1,
        "games": 2,
        "epsilon": -1,
    }
    rules["bots"] = ["first"]
    out = tmp_path_factory.mktemp("league")
    return majorrl.league("arena", out=out, env={"roster": roster}, league=rules, **TINY).path


@pytest.fixture(scope="module")
def server():
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "800x560x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as xvfb:
        try:
            number = xvfb.stdout.readline().strip()
            assert number, "Xvfb did not start"
            yield f":{number}"
        finally:
            xvfb.terminate()


@pytest.fixture
def screen(server, monkeypatch):
    monkeypatch.setenv("DISPLAY", server)
    monkeypatch.setenv("SDL_VIDEODRIVER", "x11")
    monkeypatch.setenv("SDL_FRAMEBUFFER_ACCELERATION", "0")  # loading a software OpenGL takes long


def xdotool(words):
    subprocess.run(["xdotool", *words.split()], check=True)


def see(*words):
    wait_until(lambda: all(word in "".join(pygame.display.get_caption()) for word in words), seconds=60)


@pytest.fixture
def sit(screen, monkeypatch):
    """Plays in this thread, while a person who can see the sitting types in another."""
    from majorrl.viewing import window

    run = window.run

    def act(person, sitting):
        try:
            see("(menu)")
            xdotool(f"windowfocus --sync {pygame.display.get_wm_info()['window']}")
            person(sitting)
        except BaseException:
            pygame.event.post(pygame.event.Event(pygame.QUIT))
            raise

    def play(person, path, **options):
        def run_with_the_person(sitting, speed):
            with ThreadPoolExecutor() as pool:
                acting = pool.submit(act, person, sitting)
                run(sitting, speed)
                acting.result()

        monkeypatch.setattr(window, "run", run_with_the_person)
        return majorrl.play(path, speed=2, seed=0, **options)

    return play


def test_a_person_chooses_wins_twice_and_loses_to_a_tree(sit, league):
    def person(sitting):
        def walk(key, axis, wall):
            xdotool(f"keydown {key}")
            wait_until(lambda: sitting.rivals.game.fighter(0, 0)[axis] == wall, seconds=20)
            xdotool(f"keyup {key}")

        xdotool("key Right Down Down Right Return")
        see("(fight)")
        xdotool("key p")
        see("(paused)")
        xdotool("key p")
        walk("Right", "x", 500)
        xdotool("key j")
        see("won 1", "(over)")
        xdotool("key Return")
        walk("a", "x", -500), walk("Up", "y", 110), walk("s", "y", -110)
        xdotool("key j")
        see("won 2", "(over)")
        names = list(sitting.rivals.by_name)
        xdotool("key Escape Up" + " Right" * (names.index("striker") - names.index("first")) + " Return")
        see("v striker", "lost 1", "(over)")
        xdotool("key Escape Escape")

    result = sit(person, league, against="first")
    fought = [list(match.values())[:4] for match in result["matches"]]
    assert fought == [["birch", "first", "ash", "won"]] * 2 + [["birch", "striker", "ash", "lost"]]
    assert (result["won"], result["lost"], result["drew"]) == (2, 1, 0)


def test_a_trained_fighter_takes_the_second_seat(roster, tmp_path):
    run = majorrl.train("arena", out=tmp_path, env={"roster": roster, "character": "birch"}, steps=8, **TINY)
    folder = RunFolder(run.path)
    rivals = TrainedRivals(reopen(folder, {}), folder.checkpoint())
    assert rivals.by_name["trained"].characters == ("birch",)
    rivals.begin("trained", [0, 1], seed=0)
    assert next(filter(None, (rivals.advance(0) for _ in range(600)))) == -1
    rivals.begin("thrower", [0, 1], seed=0)
    assert next(filter(None, (rivals.advance(0) for _ in range(600)))) == -1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"against": "vetran"}, "Did you mean 'veteran'"),
        ({"character": "oak"}, "Unknown character"),
        ({"against": "ash-1", "opponent_character": "birch"}, "ash-1 plays only ash"),
    ],
)
def test_bad_choices(screen, league, options, message):
    with pytest.raises(InputError, match=message):
        majorrl.play(league, **options)


def test_it_needs_arena_and_a_screen(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "offscreen")
    with pytest.raises(InputError, match="Only arena"):
        majorrl.play(RUNS / "format-2")
    with pytest.raises(InputError, match="needs a screen"):
        majorrl.play(RUNS / "format-2-league")


def actions(keyboard, *ticks, facing=1):
    """Each tick is the actions that are forbidden on it."""
    return [ACTIONS[keyboard.action(facing, ~np.isin(ACTIONS, forbidden))] for forbidden in ticks]


def test_arrows_are_the_screens_directions():
    keyboard = Keyboard()
    keyboard.press("left"), keyboard.press("w")
    assert actions(keyboard, []) + actions(keyboard, [], facing=-1) == ["back_up", "forward_up"]
    assert actions(keyboard, ACTIONS[1:]) == ["idle"]


def test_a_tap_waits_a_little_and_acts_once():
    keyboard, busy = Keyboard(), ["attack"]
    keyboard.press("j"), keyboard.release("j")
    assert actions(keyboard, busy, [], []) == ["idle", "attack", "idle"]
    keyboard.press("j"), keyboard.release("j")
    assert actions(keyboard, busy, busy, busy, []) == ["idle"] * 4


def test_the_latest_held_button_repeats():
    keyboard = Keyboard()
    keyboard.press("j"), keyboard.press("k")
    assert actions(keyboard, [], [], [], [], ["guard"]) == ["guard", "attack", "guard", "guard", "attack"]
