"""How long `render` takes for some runs, against the length of their videos.

python benchmarks/render_speed.py RUN [RUN ...]
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import majorrl

SECONDS = 60  # of video, at most


def main(runs: list[str]) -> None:
    with TemporaryDirectory() as folder:
        for run in runs:
            task = majorrl.status(run)["task"]
            majorrl.render(run, Path(folder, "warm.mp4"), seconds=0.1)  # imports, and compiled code
            for file in (Path(folder, "video.mp4"), Path(folder, "video.gif")):
                began = time.perf_counter()
                video = majorrl.render(run, file, episodes=1, seconds=SECONDS)
                took, size = time.perf_counter() - began, file.stat().st_size / 1e6
                print(
                    f"{task} {file.suffix}: {video['seconds']:.1f} s of video in {took:.1f} s, "
                    f"{1000 * took / video['frames']:.0f} ms a frame, {size:.2f} MB"
                )


if __name__ == "__main__":
    main(sys.argv[1:])
