"""The commands `render` and `play`."""

import json
import sys
from contextlib import redirect_stdout
from typing import Annotated, Any

import typer

from majorrl.cli.words import AsJson, Folder, env_options, parse
from majorrl.viewing import commands

Best = Annotated[bool, typer.Option("--best", help="Use the best checkpoint, not the newest.")]
Speed = Annotated[float, typer.Option(metavar="X", help="Times the task's true speed.")]
Theirs = Annotated[str | None, typer.Option(metavar="NAME", help="The opponent's character.")]


def render(
    folder: Folder,
    to: Annotated[str, typer.Option(metavar="FILE", help="The video: NAME.mp4 or NAME.gif.")],
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[env.KEY=VALUE ...]", help="Changes to the task.")
    ] = None,
    episodes: Annotated[
        int | None, typer.Option(metavar="N", help="Episodes to show; one by default.")
    ] = None,
    seconds: Annotated[float | None, typer.Option(metavar="S", help="End after so much video.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Fixes the episodes and the actions.")] = 0,
    greedy: Annotated[bool, typer.Option("--greedy", help="Take the likeliest actions.")] = False,
    best: Best = False,
    speed: Speed = 1.0,
    fps: Annotated[float, typer.Option(metavar="N", help="Frames a second, at most.")] = 30.0,
    width: Annotated[int | None, typer.Option(metavar="PIXELS", help="Scale the picture.")] = None,
    member: Annotated[str | None, typer.Option(metavar="NAME", help="A league's member, or nash.")] = None,
    against: Annotated[
        str | None, typer.Option(metavar="NAME", help="A member, nash, bots (the default) or held-out.")
    ] = None,
    character: Annotated[str | None, typer.Option(metavar="NAME", help="The member's character.")] = None,
    opponent_character: Theirs = None,
    as_json: AsJson = False,
) -> None:
    """Write a video of a run's policy."""
    settings = parse(words)
    options: dict[str, Any] = {key: settings.pop(key, None) for key in ("task", "encoder")}
    options |= {"episodes": episodes, "seconds": seconds, "seed": seed, "greedy": greedy, "best": best}
    options |= {"speed": speed, "fps": fps, "width": width, "member": member, "against": against}
    options |= {"character": character, "opponent_character": opponent_character}
    with redirect_stdout(sys.stderr):  # where the user's code prints
        result = commands.render(folder, to, env=env_options("render", settings), **options)
    if as_json:
        print(json.dumps(result))
        return
    for episode in result["episodes"]:
        ending = f", {episode['result']}" if "result" in episode else ""
        print(f"{episode['title']}: return {episode['return']:.2f} in {episode['ticks']:,} ticks{ending}")
    print(f"Wrote {result['seconds']:.1f} s of video to {result['file']}")


def play(
    folder: Folder,
    against: Annotated[
        str | None, typer.Option(metavar="NAME", help="A member, nash, trained, or a tree such as veteran.")
    ] = None,
    character: Annotated[str | None, typer.Option(metavar="NAME", help="Your character.")] = None,
    opponent_character: Theirs = None,
    speed: Speed = 1.0,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="Fixes the starts and the opponent's luck.")
    ] = None,
    best: Best = False,
    as_json: AsJson = False,
) -> None:
    """Fight a run of arena with the keyboard, in a window."""
    options: dict[str, Any] = {"against": against, "character": character, "speed": speed, "seed": seed}
    with redirect_stdout(sys.stderr):
        result = commands.play(folder, opponent_character=opponent_character, best=best, **options)
    score = "You won {won}, lost {lost} and drew {drew}."
    print(json.dumps(result) if as_json else score.format(**result))
