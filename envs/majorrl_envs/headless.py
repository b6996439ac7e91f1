"""Lets other libraries draw on a machine that has no screen."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from majorrl_envs.errors import InputError

WITHOUT_A_SCREEN = {"MUJOCO_GL": "egl", "SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"}


@contextmanager
def headless() -> Iterator[None]:
    """What the user has set stays. Ours is taken back, or processes started later would inherit it."""
    is_blind = sys.platform == "linux" and not (
        os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    )
    added = {name: value for name, value in WITHOUT_A_SCREEN.items() if is_blind and name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]


@contextmanager
def opengl(simulator: str) -> Iterator[None]:
    try:
        with headless():
            yield
    except Exception as error:  # each platform and binding fails in a way of its own
        raise InputError(
            f"{simulator} could not draw with OpenGL: {' '.join(str(error).split()):.100}\n"
            "Without a screen it needs EGL: apt install libegl1 libgl1 libgl1-mesa-dri libglu1-mesa"
        ) from error
