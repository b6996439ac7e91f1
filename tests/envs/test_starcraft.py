"""The real smac and smacv2, played against `starcraft_server` in place of the game."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack, closing
from importlib.util import find_spec

import numpy as np
import psutil
import pytest
import starcraft_server as server
from commands import alive, rows, wait_until
from numpy.testing import assert_allclose, assert_equal

import majorrl
from majorrl_envs import InputError, RunError, make, parallel_env
from majorrl_envs.registry import find
from majorrl_envs.starcraft import game, installation

# Not `importorskip`: the packages must stay out of this process.
needs_packages = pytest.mark.skipif(
    not all(map(find_spec, ["smac", "smacv2", "pysc2"])), reason=f"needs: {installation.INSTALL}"
)

STOP, ATTACK = 1, 6
POINT = 20 / (3 * 40 + 3 * 10 + 200)  # on 3m, the enemy's health, three kills and the win add up to 20


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Of a game in which nobody gets hurt."""
    server.install(tmp_path / "game")
    monkeypatch.setenv("SC2PATH", str(tmp_path / "game"))
    return tmp_path / "game"


@pytest.fixture
def build(folder):
    with ExitStack() as stack:
        yield lambda *task, **options: stack.enter_context(closing(make(*task, **options)))


def everyone(env, action, count=1):
    return np.full((count, len(env.spec.agents), 1), action, np.float32)


def running(folder):
    pids = [launch["pid"] for launch in server.launches(folder)]
    return alive(psutil.Process(pid) for pid in pids if psutil.pid_exists(pid))


def test_missing_package_gets_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "smacv2", None)
    with pytest.raises(InputError, match=r"pip install --no-deps .*oxwhirl/smacv2"):
        find("smacv2/zerg_5_vs_5", {}).spec()


def test_the_smac_of_pypi_is_named(tmp_path, monkeypatch):
    (tmp_path / "smac").mkdir()
    (tmp_path / "smac/__init__.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match="unrelated optimiser"):
        find("smac/3m", {}).spec()


@needs_packages
def test_missing_scenario_map_and_game_are_named(folder, monkeypatch):
    with pytest.raises(InputError, match="Did you mean 'MMM2'"):
        find("smac/MM2", {}).spec()
    with pytest.raises(InputError, match="Unknown smacv2 scenario"):
        find("smacv2/3m", {}).spec()  # the package would hang
    with pytest.raises(InputError, match=r"SMAC_Maps/corridor\.SC2Map is missing"):
        find("smac/corridor", {}).spec()
    (folder / "Versions/Base75689" / installation.PROGRAM).chmod(0o644)
    with pytest.raises(InputError, match="chmod"):
        find("smac/3m", {}).spec()
    monkeypatch.setenv("SC2PATH", str(folder / "Maps"))
    with pytest.raises(InputError, match="set SC2PATH"):
        find("smac/3m", {}).spec()


@needs_packages
@pytest.mark.parametrize(
    ("task", "sizes"),
    [
        ("smac/MMM2", (10, 176, 322, 18)),
        ("smac/6h_vs_8z", (6, 78, 140, 14)),
        ("smac/27m_vs_30m", (27, 285, 1170, 36)),
        ("smacv2/zerg_5_vs_5", (5, 82, 120, 11)),
        ("smacv2/protoss_5_vs_5", (5, 92, 130, 11)),
    ],
)
def test_sizes_need_no_launch_and_no_import(folder, task, sizes):
    spec = find(task, {}).spec()
    assert (len(spec.agents), *spec.observations["vector"].shape, spec.state_size, *spec.choices) == sizes
    assert not server.launches(folder)
    assert not {"smac", "smacv2", "pysc2"} & sys.modules.keys()
    assert "PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION" not in os.environ


@needs_packages
def test_deaths_wins_and_defeats_after_repeated_resets(folder, build):
    server.install(folder, damage=20, harm=10)
    env = build("smac/3m", 1, difficulty=10)
    env.reset(np.array([0]))
    env.step(everyone(env, STOP))
    first = env.reset(np.array([0]))
    assert [launch["level"] for launch in server.launches(folder)] == [10]
    with pytest.raises(InputError, match="forbids action 0 for unit_0"):
        env.step(everyone(env, 0))

    step = env.step(everyone(env, STOP), repeat=5)  # the first unit falls on the fourth
    assert_equal(step.terminated, [[True, False, False]])
    assert_equal([step.view.present, step.view.acting], [[[False, True, True]]] * 2)
    for enemy in (0, 1):  # whatever the dead are told, they do nothing
        step = env.step(everyone(env, ATTACK + enemy))
        assert_allclose(step.rewards, [[0, 50 * POINT, 50 * POINT]], rtol=1e-6)
        assert not any([step.terminated.any(), step.won, step.view.action_mask[..., ATTACK + enemy].any()])

    step = env.step(everyone(env, ATTACK + 2))  # the second unit falls as the battle is won
    assert_allclose(step.rewards, [[0, 250 * POINT, 250 * POINT]], rtol=1e-6)
    assert_equal([step.ended, step.won, step.truncated, step.void], [[True], [True], [False], [False]])
    assert_equal([step.terminated, step.final.present], [[[False, True, True]], [[False, False, True]]])
    assert_equal(step.view.state, first.state)

    step = env.step(everyone(env, ATTACK), repeat=100)  # the target dies at once, and the team stands still
    assert_allclose(step.rewards, [[50 * POINT] * 3], rtol=1e-6)
    assert_equal([step.ended, step.won, step.truncated], [[True], [False], [False]])
    assert not step.final.present.any()


@needs_packages
def test_time_limit_truncates_in_pettingzoo(folder):
    with closing(parallel_env("smac/3m")) as env:
        env.reset(seed=0)
        steps = 0
        while env.agents:
            seen, _, terminated, truncated, _ = env.step(dict.fromkeys(env.agents, STOP))
            steps += 1
        assert (steps, any(terminated.values()), all(truncated.values())) == (60, False, True)
        assert env.observation_space("unit_0").contains(seen["unit_0"])
        assert env.state()[-9 + STOP] == 1  # the final view's last action, which a new episode clears
    wait_until(lambda: not running(folder), 10)


@needs_packages
def test_v2_episodes_follow_from_the_seed(folder, build):
    server.install(folder, damage=5, harm=40)
    env = build("smacv2/terran_10_vs_11", 2, prob_obs_enemy=0.5, action_mask=False)

    def play(*seeds):
        view = env.reset(np.array(seeds))
        record = [view.state]
        for _ in range(12):  # into the second episode
            last_legal = view.action_mask.cumsum(-1).argmax(-1)
            view = (step := env.step(last_legal[..., None].astype(np.float32))).view
            record += [view.state, view.observations["vector"].reshape(2, -1), step.rewards]
        return np.concatenate(record, axis=1)

    (one, two), (two_again, one_again) = play(1, 2), play(2, 1)
    assert_equal([one, two], [one_again, two_again])
    assert (one != two).any()
    assert len({launch["seed"] for launch in server.launches(folder)}) == len(server.launches(folder)) == 2


@needs_packages
def test_a_crash_voids_one_step_of_one_copy(folder, build):
    server.install(folder, damage=10)
    server.arrange(folder, "crash", "action", 2)
    env = build("smac/3m", 2)
    first = env.reset(np.arange(2))
    before = env.step(everyone(env, ATTACK, 2)).view
    step = env.step(everyone(env, ATTACK + 1, 2))
    assert sorted(step.void) == [False, True]
    assert_equal([step.ended, step.truncated, ~step.rewards.any(1)], [step.void] * 3)
    assert not any([step.terminated.any(), step.won.any()])
    assert_equal(step.final.state, before.state[step.void])
    assert_equal(step.view.state[step.void], first.state[step.void])
    assert_allclose(env.step(everyone(env, ATTACK + 2, 2)).rewards, np.full((2, 3), 30 * POINT), rtol=1e-6)
    assert len(running(folder)) == 2


@needs_packages
def test_a_crash_between_episodes_spares_the_win_and_a_hang_is_a_crash(folder, build, monkeypatch):
    server.install(folder, damage=40)
    server.arrange(folder, "crash", "debug", 1)
    server.arrange(folder, "hang", "action", 2)
    env = build("smac/3m", 1)
    env.reset(np.array([0]))
    step = env.step(ATTACK + np.arange(3.0).reshape(1, 3, 1))
    assert_equal([step.won, step.void], [[True], [False]])
    assert_allclose(step.rewards, 20)

    env.step(everyone(env, STOP))
    monkeypatch.setattr(env._games[0]._process, "_timeout", 0.2)  # env.timeout would also bound launches
    assert env.step(everyone(env, STOP)).void
    wait_until(lambda: len(running(folder)) == 1, 10)


@needs_packages
def test_recurring_crashes_stop_the_run(folder, build, monkeypatch):
    monkeypatch.setattr(game, "MOST_FAILURES", 2)
    env = build("smac/3m", 1)
    server.arrange(folder, "crash", "action", 1)
    env.reset(np.array([0]))
    server.arrange(folder, "crash", "create_game", 1)
    with pytest.raises(RunError, match=r"failed 2 times .* during create_game"):
        env.step(everyone(env, STOP))
    assert not running(folder)


@needs_packages
def test_no_game_outlives_a_killed_worker(folder, tmp_path):
    """One game is idle and one stuck. As Ray does, the kill takes a child of the worker too."""
    server.arrange(folder, "hang", "game_info", 1)
    (temporary := tmp_path / "temporary").mkdir()
    code = "import numpy, majorrl_envs; majorrl_envs.make('smac/3m', 2).reset(numpy.arange(2))"
    with subprocess.Popen([sys.executable, "-c", code], env=os.environ | {"TMPDIR": temporary}) as worker:
        try:
            wait_until(lambda: len(server.launches(folder)) == 2, 60)
            family = psutil.Process(worker.pid).children(recursive=True)
            worker.send_signal(signal.SIGSTOP)
            psutil.Process(worker.pid).children()[0].kill()
        finally:
            worker.kill()
    wait_until(lambda: not alive(family) and not any(temporary.iterdir()), 10)


@needs_packages
@pytest.mark.parametrize(
    ("task", "limit", "algo"),
    [
        ("smac/MMM2", 180, "mat+major"),
        ("smac/6h_vs_8z", 150, "mappo"),
        ("smac/27m_vs_30m", 180, "mat"),
        ("smacv2/protoss_5_vs_5", 200, "happo"),
    ],
)
def test_trains_through_a_time_out_and_a_crash(folder, tmp_path, task, limit, algo):
    server.arrange(folder, "crash", "action", limit + 10)
    sizes = {"envs": 1, "horizon": 110, "steps": 220, "epochs": 1, "minibatches": 1, "eval_episodes": 0}
    run = majorrl.train(task, algo=algo, out=tmp_path / "run", workers=0, tracking=False, quiet=True, **sizes)
    found = [(row["episodes"], row["return"], row.get("win_rate")) for row in rows(run.path)]
    assert found == [(0, None, None), (1, 0, 0)]  # the crashed episode is not scored
    assert len(server.launches(folder)) == 2
    wait_until(lambda: not running(folder), 10)
