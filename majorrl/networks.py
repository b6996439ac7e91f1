"""Builds a config's network, and moves arrays in and out of modules."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from majorrl.config.schema import Config
from majorrl.errors import InputError
from majorrl.snapshot import Arrays
from majorrl_envs.spec import Spec
from majorrl_policies.actions import ActionDistribution
from majorrl_policies.encoders import ObservationEncoder
from majorrl_policies.images import ConvolutionalEncoder, ThumbnailEncoder
from majorrl_policies.mat import MAT

CPU = torch.device("cpu")
IMAGE_ENCODERS = {"cnn": ConvolutionalEncoder, "thumbnail": ThumbnailEncoder}


def build_policy(spec: Spec, config: Config, device: torch.device = CPU) -> MAT:
    shapes = {name: part.shape for name, part in spec.observations.items()}
    model = config.model
    images = partial(IMAGE_ENCODERS[model.images], width=model.width, dtype=_image_dtype(config, device))
    observer = ObservationEncoder(shapes, len(spec.agents), model.width, images)
    distribution = ActionDistribution(spec.choices, spec.continuous, model.max_deviation)
    used_slots = torch.from_numpy(spec.used_slots)
    return MAT(observer, distribution, used_slots, model.width, model.heads, model.blocks).to(device)


def choose_device(name: str) -> torch.device:
    if name != "cpu" and torch.cuda.is_available():
        return torch.device("cuda")
    if name == "cuda":
        raise InputError("device=cuda, but torch finds no CUDA device. Use device=cpu or device=auto.")
    return CPU


def to_arrays(tensors: Mapping[str, Tensor]) -> Arrays:
    return {name: np.array(tensor.numpy(force=True), order="C") for name, tensor in tensors.items()}


def load_arrays(module: nn.Module, arrays: Arrays) -> None:
    # Copied, as arrays from Ray's store are read-only.
    module.load_state_dict({name: torch.from_numpy(array.copy()) for name, array in arrays.items()})


@contextmanager
def one_thread() -> Iterator[None]:
    """Our tensors are too small for torch's own threads, which also stall badly beside a busy process."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _image_dtype(config: Config, device: torch.device) -> torch.dtype:
    if device.type == "cuda":
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_bfloat16 = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if config.precision == "auto" and has_bfloat16 else torch.float32
