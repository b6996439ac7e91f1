"""Calls a library that AOTInductor built, through its C interface.

torch's own runner holds the GIL throughout, which would leave all but one of the gradient threads waiting.
"""

import ctypes
import weakref
from ctypes import byref, c_char_p, c_size_t, c_void_p, py_object
from pathlib import Path

import torch
from torch import Tensor

_pointer_in = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))
_capsule_of = ctypes.PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", ctypes.pythonapi))


class Library:
    """Up to `threads` calls run side by side."""

    def __init__(self, path: Path, threads: int) -> None:
        self._library, self._handle, self._outputs = ctypes.CDLL(str(path)), c_void_p(), c_size_t()
        self._call("CreateWithDevice", byref(self._handle), c_size_t(threads), b"cpu", None)
        weakref.finalize(self, self._library.AOTInductorModelContainerDelete, self._handle).atexit = False
        self._call("GetNumOutputs", self._handle, byref(self._outputs))

    def __call__(self, tensors: list[Tensor]) -> list[Tensor]:
        # The library frees the handles that it is given, and torch takes over those that it gives.
        given = torch._C._aoti.unsafe_alloc_void_ptrs_from_tensors(tensors)
        inputs = (c_void_p * len(given))(*(_pointer_in(capsule, None) for capsule in given))
        outputs = (c_void_p * self._outputs.value)()
        self._call("Run", self._handle, inputs, c_size_t(len(given)), outputs, self._outputs, None, None)
        taken = [_capsule_of(pointer, None, None) for pointer in outputs]
        return torch._C._aoti.alloc_tensors_by_stealing_from_void_ptrs(taken)

    def _call(self, name: str, *arguments: object) -> None:
        if getattr(self._library, f"AOTInductorModelContainer{name}")(*arguments):
            raise RuntimeError(f"the compiled code failed in {name}")
