"""A run keeps a copy of each file that its task reads, such as a roster, and is held to it."""

from pathlib import Path

from majorrl.errors import InputError
from majorrl.plan import Plan
from majorrl.runs.files import write_whole
from majorrl.runs.folder import RunFolder
from majorrl_envs.registry import find


def copies(folder: RunFolder) -> dict[str, Path]:
    """By the option that named the file."""
    return {path.suffixes[0][1:]: path for path in sorted(folder.path.glob("env.*.yaml"))}


def keep_copies(folder: RunFolder, plan: Plan) -> None:
    for option, text in plan.task.data_files().items():
        if option not in copies(folder):
            write_whole(folder.path / f"env.{option}.yaml", text.encode())


def compare_copies(folder: RunFolder, plan: Plan) -> None:
    """By what the files say, so that comments, layout and place are free to change."""
    config, kept = plan.config, copies(folder)
    for option, text in plan.task.data_files().items():
        if (
            option in kept
            and find(config.task, config.env | {option: kept[option]}).data_files()[option] != text
        ):
            raise InputError(
                f"The {option} {config.env[option] or 'that is built in'} has changed since this run began. "
                f"Choose another --out, or go on with env.{option}={kept[option]}."
            )


def stand_ins(folder: RunFolder, always: bool) -> dict[str, Path]:
    """The copies to read in place of the task's files: all, or those of files that are gone or built in."""
    named = folder.config().env
    kept = {option: copy for option, copy in copies(folder).items() if option in named}
    return {
        key: copy for key, copy in kept.items() if always or not (named[key] and Path(named[key]).exists())
    }
