"""How the built-in simulators' functions are compiled."""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any, cast

from numba import njit
from numba.extending import register_jitable

# Compiled code allocates nothing, so it can do without reference counts (`_nrt`), which are slow.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
SHARED = (Path(__file__), Path(__file__).with_name("chance.py"))  # by the simulators' kernels


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls, and keep the result on disk."""
    # numba would notice a change to the kernel's own file, but not to the files of the functions it calls.
    sources = [*SHARED, *sorted(Path(function.__code__.co_filename).parent.glob("*.py"))]
    function.__qualname__ += f"_{sha256(b''.join(map(Path.read_bytes, sources))).hexdigest()[:8]}"
    return cast(Function, njit(cache=True, nogil=True, **OPTIONS)(function))


def jitable[Function: Callable[..., Any]](function: Function) -> Function:
    """Let kernels call a function. Called from Python, it stays plain Python."""
    return register_jitable(forceinline=True, **OPTIONS)(function)
