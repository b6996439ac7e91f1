"""A league on the embedded Ray, whose processes get killed."""

from commands import QUIET, actors, majorrl, rows, wait_until

from majorrl import status

LEAGUE = [
    *("league", "arena", "envs=16", "horizon=4", "minibatches=1", "model.width=16", "episode_limit=10"),
    *("league.bots=[striker]", "league.generations=3", "league.epsilon=-1", "league.sweeps=1"),
    *(
        "league.round_steps=640",
        "league.specialist_steps=320",
        "league.games=4",
        "checkpoint_seconds=0",
        *QUIET,
    ),
]


def test_killing_each_actor_and_then_the_command_changes_nothing(spawn, tmp_path):
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    process = spawn(*LEAGUE, "--workers=1", "--out", broken)
    for done, actor in ((3, "LeagueManager"), (10, "RolloutWorker"), (20, "CentralLearner")):
        wait_until(lambda done=done: len(rows(broken)) >= done)
        actors(process, actor)[0].kill()
    wait_until(lambda: len(rows(broken)) >= 34)
    process.kill()
    errors = process.communicate()[1]
    assert all(
        line in errors
        for line in ("Replacing the league manager", "Replacing the worker", "Replacing the learner")
    )
    assert (status(broken)["state"], status(broken)["stage"]) == ("interrupted", "specialists")

    majorrl("resume", broken, "--workers=0")
    majorrl(*LEAGUE, "--workers=0", "--out", whole)
    assert status(broken) | {"seconds": 0} == status(whole) | {"seconds": 0}
