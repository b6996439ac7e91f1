"""The speed that a job would have if only its matrix products and its simulator took time, on every core."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import numpy as np
import torch
from measuring import seconds_a_call, trained
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from majorrl.machine import reuse_freed_memory, usable_cores
from majorrl.plan import assemble
from majorrl.runtime.local import LocalRuntime
from majorrl_envs.random_play import random_actions
from majorrl_envs.registry import make

PRODUCTS = {"mm", "addmm", "bmm", "linear", "matmul", "conv2d", "convolution", "convolution_backward"}
SIMULATOR_STEPS = 100


class Products(TorchDispatchMode):
    """Counts the products of each shape, and keeps one of each."""

    def __init__(self):
        super().__init__()
        self.counts, self.examples = Counter(), {}

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        if function.overloadpacket.__name__ in PRODUCTS:
            key = repr((function, tree_map_only(torch.Tensor, lambda x: (x.shape, x.stride()), args)))
            self.counts[key] += 1
            self.examples.setdefault(key, (function, args))
        return function(*args, **(kwargs or {}))

    @torch.inference_mode()
    def seconds(self):
        """Each in whichever precision is faster for it, with its operands in cache."""

        def timed(function, args, dtype):
            cast = tree_map_only(torch.Tensor, lambda x: x.to(dtype), args)
            return seconds_a_call(lambda: function(*cast), 0.01)

        return sum(
            count * min(timed(*self.examples[key], dtype) for dtype in (torch.float32, torch.bfloat16))
            for key, count in self.counts.items()
        )


def product_seconds(settings):
    """Of the last iteration of an uncompiled run on one thread."""
    learn, seen = LocalRuntime.learn, []

    def counted(*args, **kwargs):
        seen[:] = [Products()]
        with seen[0]:
            return learn(*args, **kwargs)

    with (
        patch.object(LocalRuntime, "learn", counted),
        patch("majorrl.runtime.roles.usable_cores", lambda: 1),
        patch.object(ThreadPoolExecutor, "map", lambda _, *args: map(*args, strict=True)),
    ):
        trained(settings | {"workers": 0, "compile_after": None, "tracking": False})
    return seen[0].seconds()


def simulator_seconds(config):
    """Of an iteration, with random actions."""
    env, random, seconds = make(config.task, config.envs, **config.env), np.random.default_rng(0), []
    view = env.reset(np.arange(config.envs))
    for _ in range(1 + SIMULATOR_STEPS):
        actions, began = random_actions(env.spec, view, random), time.perf_counter()
        view = env.step(actions, config.action_repeat).view
        seconds.append(time.perf_counter() - began)
    env.close()
    return np.mean(seconds[1:]) * config.horizon


def limit(settings):
    """In steps a second. The run's last iteration must be a typical one."""
    reuse_freed_memory()
    torch.set_num_threads(1)
    config = assemble(settings).config
    return config.batch * usable_cores() / (product_seconds(settings) + simulator_seconds(config))
