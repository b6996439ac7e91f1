"""Ends an embedded Ray and removes its folder once the driver lets go of this script's stdin, or dies.

Left to themselves, the agents of a killed driver's Ray try for minutes to report its death.
"""

import select
import shutil
import sys
from contextlib import suppress

import psutil

POLL_SECONDS = 0.5


def watch(driver: psutil.Process, folder: str) -> None:
    """Ray's processes are the driver's children that name its folder, and their descendants."""
    found: set[psutil.Process] = set()
    while not select.select([sys.stdin], [], [], POLL_SECONDS)[0]:
        with suppress(psutil.Error):
            for child in driver.children():
                with suppress(psutil.Error):
                    if child in found or any(f"{folder}/" in word for word in child.cmdline()):
                        found |= {child, *child.children(recursive=True)}
    for process in found:
        with suppress(psutil.Error):
            process.kill()  # psutil checks that the id still belongs to the same process
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    watch(psutil.Process(int(sys.argv[1])), sys.argv[2])
