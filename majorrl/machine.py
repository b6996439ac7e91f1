"""What this process may use of its machine."""

import ctypes
import math
import os
import platform
from pathlib import Path

import psutil

CGROUP = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota = _limits("cpu.max") or _limits("cpu/cpu.cfs_quota_us") + _limits("cpu/cpu.cfs_period_us")
    return min(cores, math.ceil(quota[0] / quota[1])) if len(quota) == 2 else cores


def usable_memory() -> int:
    """In bytes."""
    limits = _limits("memory.max") + _limits("memory/memory.limit_in_bytes")
    return min([psutil.virtual_memory().total, *limits])


def reuse_freed_memory() -> None:
    """Stop glibc from handing each freed tensor back to the kernel, to fault it in again an update later."""
    if platform.libc_ver()[0] == "glibc":
        fast_bins, trim_threshold, top_pad, mmap_threshold = 1, -1, -2, -3
        libc = ctypes.CDLL(None)
        libc.mallopt(fast_bins, 0)  # it would merge them anew for each tensor
        libc.mallopt(mmap_threshold, 32 << 20)
        libc.mallopt(trim_threshold, 256 << 20)
        libc.mallopt(top_pad, 64 << 20)


def _limits(name: str) -> list[int]:
    """The numbers in a cgroup file, v2's or v1's. "max" and -1 mean no limit."""
    path = CGROUP / name
    return [int(word) for word in path.read_text().split() if word.isdigit()] if path.exists() else []
