"""`render` and `play`. As in `majorrl.api`, each imports what it needs when called."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

from majorrl.api import Code, PathLike, check_league_options
from majorrl.errors import InputError


def render(
    path: PathLike,
    to: PathLike,
    *,
    episodes: int | None = None,
    seconds: float | None = None,
    seed: int = 0,
    greedy: bool = False,
    best: bool = False,
    speed: float = 1.0,
    fps: float = 30.0,
    width: int | None = None,
    env: Mapping[str, Any] | None = None,
    task: Code | None = None,
    encoder: Code | None = None,
    member: str | None = None,
    against: str | None = None,
    character: str | None = None,
    opponent_character: str | None = None,
) -> dict[str, Any]:
    """Write an MP4 or a GIF of a run's policy at play. This runs the code that the run names.

    It ends after so many `episodes` or `seconds` of video, whichever is first, or else after one episode.
    `speed` multiplies the task's own, and `fps` is a ceiling. The rest is as for `evaluate`.
    """
    from majorrl.plan import check_fit
    from majorrl.runs.folder import RunFolder
    from majorrl.runs.reopening import reopen
    from majorrl.viewing.video import destination

    _within(episodes=(episodes, 1, 10_000), seconds=(seconds, 0.1, 86_400), seed=(seed, 0, 2**63))
    _within(speed=(speed, 0.05, 100), fps=(fps, 1, 120), width=(width, 160, 3840))
    folder, file = RunFolder(path), destination(to)
    line_up = _given(
        member=member, against=against, character=character, opponent_character=opponent_character
    )
    check_league_options(folder, best, line_up)
    plan, checkpoint = (
        reopen(folder, {"env": env, **_given(task=task, encoder=encoder)}),
        folder.checkpoint(best),
    )
    changes = " ".join(f"env.{key}={value}" for key, value in (env or {}).items())
    check_fit(plan.spec, checkpoint.manifest.spec, f"With {changes or plan.config.short_task}")

    from majorrl.league.stored import StoredLeague
    from majorrl.viewing.filming import Cut, film
    from majorrl.viewing.shows import LeagueShow, TeamShow  # only now, as torch is slow to import

    cut = Cut(episodes or (None if seconds else 1), seconds, speed, fps, width)
    if plan.config.league:
        return film(LeagueShow(plan, StoredLeague(folder, checkpoint), seed, greedy, **line_up), file, cut)
    return film(TeamShow(plan, checkpoint, seed, greedy), file, cut)


def play(
    path: PathLike,
    *,
    against: str | None = None,
    character: str | None = None,
    opponent_character: str | None = None,
    speed: float = 1.0,
    seed: int | None = None,
    best: bool = False,
    encoder: Code | None = None,
) -> dict[str, Any]:
    """Fight a run of Arena with the keyboard, until the window is closed. Returns the score and the matches.

    The first three options are where the menu begins. This runs the code that the run names.
    """
    from majorrl.runs.folder import RunFolder
    from majorrl.runs.reopening import reopen

    _within(speed=(speed, 0.1, 10), seed=(seed, 0, 2**63))
    folder = RunFolder(path)
    if (config := folder.config()).task != "arena":
        raise InputError(
            f"Only arena has keys to play it with, and this run is of {config.short_task}. "
            "`majorrl render` shows its policy."
        )
    check_league_options(folder, best, {})
    if find_spec("pygame") is None:
        raise InputError(
            "play needs pygame-ce, which is not installed. Install it with: pip install '.[play]'"
        )
    from majorrl.viewing.window import display, run

    with display():
        plan, checkpoint = reopen(folder, _given(encoder=encoder)), folder.checkpoint(best)
        from majorrl.league.stored import StoredLeague
        from majorrl.viewing.menu import Menu
        from majorrl.viewing.rivals import LeagueRivals, TrainedRivals
        from majorrl.viewing.sitting import Sitting

        rivals = (
            LeagueRivals(plan, StoredLeague(folder, checkpoint))
            if config.league
            else TrainedRivals(plan, checkpoint)
        )
        sitting = Sitting(rivals, Menu(rivals, against, character, opponent_character), seed)
        run(sitting, speed)
    return sitting.score() | {"matches": sitting.matches}


def _given(**options: Any) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value is not None}


def _within(**options: tuple[float | None, float, float]) -> None:
    for key, (value, least, most) in options.items():
        if value is not None and not least <= value <= most:
            raise InputError(f"{key}={value}: must be from {least} to {most:,}.")
