"""Pictures into an MP4 or a GIF, by ffmpeg. No more than a frame is held in memory."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from imageio_ffmpeg import get_ffmpeg_exe

from majorrl.errors import InputError, RunError
from majorrl.runs.files import write_whole
from majorrl_envs.contract import Picture

MP4, GIF = ".mp4", ".gif"
FASTEST_GIF = 50  # frames a second: browsers slow a faster one right down

# What every player and browser can show.
H264 = (
    "-vf scale=out_color_matrix=bt709 -colorspace bt709 -pix_fmt yuv420p "
    "-c:v libx264 -preset veryfast -crf 18 -movflags +faststart"
)
LOSSLESS = "-c:v libx264rgb -preset ultrafast -qp 0"
PALETTE = "-vf palettegen=max_colors=128 -update 1"
PAINT = "-lavfi paletteuse=dither=none:diff_mode=rectangle"


def destination(given: str | os.PathLike[str]) -> Path:
    """Refused now, and not once all is drawn. No file of a run has either ending."""
    file = Path(given).expanduser().absolute()
    if file.suffix.lower() not in (MP4, GIF):
        raise InputError(f"{given}: a video's name must end in {MP4} or {GIF}.")
    try:
        if file.is_dir():
            raise InputError(f"{given} is a folder. Name a file.")
        TemporaryFile(dir=file.parent).close()
    except OSError as error:
        raise InputError(f"Cannot write in {file.parent}: {error.strerror}. Name another folder.") from None
    return file


def write_video(file: Path, frames: Iterator[Picture], fps: float) -> None:
    """The frames have one size, with even sides."""
    first = next(frames)
    height, width, _ = first.shape
    raw, frames = f"-f rawvideo -pix_fmt rgb24 -s {width}x{height} -r {fps} -i -", chain([first], frames)
    with TemporaryDirectory(prefix="majorrl-video-") as folder:
        if file.suffix.lower() == MP4:
            _ffmpeg(folder, f"{raw} {H264} -f mp4 video", frames)
        else:  # a GIF's palette follows from all its frames, so they wait on the disk
            _ffmpeg(folder, f"{raw} {LOSSLESS} frames.nut", frames)
            _ffmpeg(folder, f"-i frames.nut {PALETTE} palette.png")
            _ffmpeg(folder, f"-i frames.nut -i palette.png {PAINT} -f gif video")
        try:
            write_whole(file, Path(folder, "video").read_bytes())
        except OSError as error:
            raise RunError(f"Cannot write {file}: {error.strerror}.") from None


def _ffmpeg(folder: str, options: str, frames: Iterator[Picture] | None = None) -> None:
    command = [get_ffmpeg_exe(), "-nostdin", "-loglevel", "error", *options.split()]
    with TemporaryFile() as log:
        with subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stderr=log) as process:
            assert process.stdin
            for frame in frames or ():
                with suppress(BrokenPipeError):  # its log says why
                    process.stdin.write(frame.tobytes())
                if process.poll() is not None:
                    break
            process.communicate()
        if process.returncode:
            log.seek(0)
            raise RunError(f"ffmpeg failed: {log.read().decode(errors='replace').strip()[-300:]}")
