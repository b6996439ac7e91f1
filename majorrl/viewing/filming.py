"""A show's episodes as captioned frames, at the task's own pace."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, count, islice, repeat
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from rich.console import Console

from majorrl.errors import InputError, no_exit
from majorrl.viewing.shows import Moment, Show
from majorrl.viewing.video import FASTEST_GIF, GIF, write_video
from majorrl_envs.contract import USUAL_TICK_RATE, Drawable, Picture
from majorrl_envs.sketch import COLOURS, DIM, INK, Sketch, lettering

NARROWEST = 400  # a smaller picture is enlarged
CAPTION, STRIP = 30, "#0f1118"  # its height and its ground
PAUSE = 1.0  # seconds for which a win or a loss stays in view


@dataclass(frozen=True)
class Cut:
    episodes: int | None
    seconds: float | None
    speed: float
    fps: float
    width: int | None


@no_exit()
def film(show: Show, file: Path, cut: Cut) -> dict[str, Any]:
    with closing(show.stage) as stage:
        if not isinstance(stage, Drawable):
            raise InputError(f"{show.task} cannot draw itself, so it has no video. `majorrl eval` scores it.")
        reel = Reel(show, stage, cut, min(cut.fps, FASTEST_GIF) if file.suffix.lower() == GIF else cut.fps)
        most = None if cut.seconds is None else math.ceil(cut.seconds * reel.fps)
        with Console(stderr=True).status("Drawing") as status:
            write_video(file, islice(reel.frames(status.update), most), reel.fps)
    return {
        "file": str(file),
        "frames": reel.shown,
        "fps": reel.fps,
        "seconds": reel.shown / reel.fps,
        "episodes": reel.episodes,
    }


class Reel:
    """A frame for each tick. Where that would be too many, ticks are skipped evenly and never drawn."""

    def __init__(self, show: Show, stage: Drawable, cut: Cut, most_fps: float) -> None:
        self._show, self._stage, self._cut = show, stage, cut
        self._tick_rate: float = getattr(stage, "tick_rate", USUAL_TICK_RATE)
        self._stride = math.ceil(self._tick_rate * cut.speed / most_fps - 1e-9)
        self.fps = self._tick_rate * cut.speed / self._stride
        self._size: tuple[int, int] | None = None
        self.shown = 0
        self.episodes: list[dict[str, Any]] = []  # those that were shown to their end

    def frames(self, tell: Callable[[str], None]) -> Iterator[Picture]:
        for frame in chain.from_iterable(map(self._episode, islice(count(), self._cut.episodes))):
            self.shown += 1
            tell(f"Drawn {self.shown / self.fps:.0f} s of video")
            yield frame

    def _episode(self, number: int) -> Iterator[Picture]:
        for tick, moment in enumerate(self._show.episode(number)):
            if moment.is_last:
                result = {"result": moment.result} if moment.result else {}
                self.episodes.append({"title": moment.title, "ticks": tick, "return": moment.score, **result})
            if moment.is_last or tick % self._stride == 0:
                picture = self._fitted(self._stage.render(0))
                frame = np.concatenate([picture, _caption(moment, tick / self._tick_rate, picture.shape[1])])
                yield from repeat(frame, 1 + bool(moment.result) * round(PAUSE * self.fps))

    def _fitted(self, picture: Any) -> Picture:
        """To the size that the first frame was given, in three channels."""
        picture = np.asarray(picture)
        is_image = picture.ndim in (2, 3) and picture.shape[2:] in ((), (1,), (3,), (4,)) and picture.size
        if not is_image or picture.dtype.kind not in "iu":
            raise InputError(
                f"{self._show.task}'s render() must return a uint8 array of (rows, columns, 3), "
                f"not {picture.dtype} of shape {picture.shape}."
            )
        channels = np.broadcast_to(np.atleast_3d(picture)[..., :3], (*picture.shape[:2], 3))
        image = Image.fromarray(channels.astype(np.uint8))
        if self._size is None:
            width = self._cut.width or image.width * math.ceil(NARROWEST / image.width)
            self._size = width // 2 * 2, max(width * image.height // image.width // 2 * 2, 2)
        is_blocky = self._size[0] >= 2 * image.width - 1
        return np.asarray(
            image.resize(self._size, Image.Resampling.NEAREST if is_blocky else Image.Resampling.BOX)
        )


def _caption(moment: Moment, seconds: float, width: int) -> Picture:
    sketch, row = Sketch(width, CAPTION, STRIP), CAPTION / 2
    size = next((size for size in (14, 13, 12) if lettering(moment.title, size).width < width - 190), 11)
    sketch.text((10, row), moment.title, size, align=0)
    sketch.box((width - 88, row), 88, row, STRIP)  # over the end of a long title
    clock = moment.result or f"{seconds:.1f} s"
    sketch.text((width - 122, row), clock, 14, COLOURS[0] if moment.result else DIM, align=1)
    sketch.text(
        (width - 110, row),
        f"return {moment.score:,.{1 if abs(moment.score) < 1000 else 0}f}",
        14,
        INK,
        align=0,
    )
    return sketch.picture()
