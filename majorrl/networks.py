"""Builds a config's network, and moves arrays in and out of modules."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from majorrl.config.schema import Config
from majorrl.errors import InputError
from majorrl.plan import call
from majorrl.seeds import Stream, draw_seed
from majorrl.snapshot import Arrays
from majorrl_envs.code import Factory
from majorrl_envs.spec import Spec
from majorrl_policies import ELEMENT, GRAPH_ROW
from majorrl_policies.actions import ActionDistribution
from majorrl_policies.actor_critic import ActorCritic, LocalActor
from majorrl_policies.base import TeamPolicy
from majorrl_policies.contender import Body, Conditioned, Contender, Ids, PlainBody
from majorrl_policies.critics import AttentionCritic, Critic, JointCritic, JointEncoder, StateCritic
from majorrl_policies.encoders import (
    CustomParts,
    EncoderError,
    LocalEncoder,
    ObservationEncoder,
    Parts,
    Shapes,
    VectorEncoder,
)
from majorrl_policies.images import ConvolutionalEncoder, ThumbnailEncoder, TileEncoder
from majorrl_policies.mat import MAT, TeamEncoder
from majorrl_policies.memory import Recurrence
from majorrl_policies.mobile import MODULES, MobileBody
from majorrl_policies.multiview import MultiView, View
from majorrl_policies.q_bodies import Fighting, Reading

CPU = torch.device("cpu")
IMAGE_ENCODERS = {"cnn": ConvolutionalEncoder, "tiles": TileEncoder, "thumbnail": ThumbnailEncoder}


def build_policy(
    spec: Spec, config: Config, encoder: Factory | None = None, device: torch.device = CPU
) -> TeamPolicy:
    """`encoder` is the user's own, if any."""
    model, agents = config.model, len(spec.agents)
    used_slots = torch.from_numpy(spec.used_slots)
    transformer = (model.width, model.heads, model.blocks, model.attention_gain)

    def parts(count: int) -> Parts | CustomParts:
        return _parts(spec, config, count, device) if encoder is None else _custom(spec, config, encoder)

    def observer(count: int = agents) -> ObservationEncoder:
        return ObservationEncoder(parts(count), count, model.width, model.identity)

    def distribution() -> ActionDistribution:
        return ActionDistribution(spec.choices, spec.continuous, model.max_deviation)

    def actor(first: int, count: int) -> LocalActor:
        own, local = slice(first, first + count), LocalEncoder(observer(count), model.width, model.blocks)
        return LocalActor(own, local, distribution(), used_slots[own], model.width, model.gru)

    def critic() -> Critic:
        if config.method == "mat-dec":
            return AttentionCritic(TeamEncoder(observer(), *transformer), model.width)
        if spec.state_size:
            return StateCritic(spec.state_size, model.width, model.blocks)
        recurrence = Recurrence(model.width, slice(agents, agents + 1)) if model.gru else None
        return JointCritic(
            JointEncoder(parts(agents), agents, model.width, model.blocks), model.width, recurrence
        )

    if config.replays:
        views = [_view(spec, config, encoder, device, read) for read in _inputs(spec, config)]
        attends = config.mvdan.fusion == "attention"
        return MultiView(views, distribution(), used_slots, attends, config.q.eval_epsilon).to(device)
    if config.league or (config.method == "ppo" and _is_fighter(spec) and not (encoder or model.gru)):
        conditioned = _conditioned(spec, config, encoder, device)
        return Contender(conditioned, distribution(), used_slots, spec.state_size, model.width).to(device)
    if config.method == "mat":
        return MAT(observer(), distribution(), used_slots, *transformer).to(device)
    actors = [actor(agent, 1) for agent in range(agents)] if config.method == "happo" else [actor(0, agents)]
    return ActorCritic(actors, critic()).to(device)


def restore_policy(spec: Spec, config: Config, encoder: Factory | None, weights: Arrays) -> TeamPolicy:
    with building(config):
        policy = build_policy(spec, config, encoder)
    load_arrays(policy, weights)
    return policy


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
    tensors = {name: torch.from_numpy(array.copy()) for name, array in arrays.items()}
    try:
        module.load_state_dict(tensors)
    except RuntimeError as error:
        reason = str(error).splitlines()[-1].strip()[:200]
        raise InputError(f"The encoder or a loss no longer fits the stored weights. {reason}") from None


@contextmanager
def one_thread() -> Iterator[None]:
    """Our tensors are too small for torch's own threads, which also stall badly beside a busy process."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seeds torch's CPU generator and NumPy's global one, and leaves the caller's as they were."""
    callers = np.random.get_state()
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            np.random.seed(seed % 2**32)
            yield
    finally:
        np.random.set_state(callers)


@contextmanager
def building(config: Config) -> Iterator[None]:
    """Every process builds the same networks, since a user's may draw numbers that its weights leave out."""
    with one_thread(), seeded(draw_seed(config.seed, Stream.WEIGHTS)):
        yield


def _shapes(spec: Spec, config: Config) -> Shapes:
    """Of the observation's parts, with the frames side by side along each one's last axis."""
    parts = sorted(spec.observations.items())
    return {name: (*part.shape[:-1], part.shape[-1] * config.frames) for name, part in parts}


def _is_fighter(spec: Spec) -> bool:
    """Whether its observation has the parts that the mobile network reads."""
    return spec.observations.keys() - {GRAPH_ROW} == set(MODULES) and bool(spec.observations[ELEMENT].ids)


def _conditioned(spec: Spec, config: Config, encoder: Factory | None, device: torch.device) -> Conditioned:
    parts, width = spec.observations, config.model.width
    counts = [len(names) for names in parts[ELEMENT].ids] if ELEMENT in parts else []
    body: Body
    if _is_fighter(spec) and encoder is None:
        body = MobileBody(_shapes(spec, config), counts, width)
    else:
        read = {name: part for name, part in parts.items() if name != GRAPH_ROW and not part.ids}
        plain = replace(spec, observations=read)
        own = _custom(plain, config, encoder) if encoder else _parts(plain, config, 1, device)
        body = PlainBody(own, list(read), Ids(counts) if counts else None, width)
    return Conditioned(body, sum(counts[:1]), parts[GRAPH_ROW].shape[0] if GRAPH_ROW in parts else 0, width)


def _inputs(spec: Spec, config: Config) -> list[list[str]]:
    """The parts of the observation that each view reads."""
    keys = ([given] if isinstance(given, str) else given for given in config.mvdan.inputs)
    named = [sorted({name for key in own for name in spec.parts_under(key)}) for own in keys]
    return named or [sorted(spec.observations)] * config.views


def _view(spec: Spec, config: Config, encoder: Factory | None, device: torch.device, read: list[str]) -> View:
    model, agents = config.model, len(spec.agents)
    spec = replace(spec, observations={name: spec.observations[name] for name in read})
    body: Body
    if _is_fighter(spec) and encoder is None:
        body = Fighting(_conditioned(spec, config, None, device), model.width, model.blocks)
    else:
        parts = _custom(spec, config, encoder) if encoder else _parts(spec, config, agents, device)
        identity = model.identity * torch.eye(agents, agents if agents > 1 else 0)
        # A lone image's convolutions and their linear layer stand for the first two.
        is_lone_image = agents == 1 and len(read) == len(spec.images) == 1 and encoder is None
        body = Reading(parts, read, identity, model.width, model.blocks + 1 - 2 * is_lone_image)
    return View(body, model.width, sum(spec.choices), config.q.dueling)


def _parts(spec: Spec, config: Config, agents: int, device: torch.device) -> Parts:
    model = config.model
    # Stored runs of the other methods have `cnn` weights in the order of planes.
    order = {"by_cell": config.replays} if model.images == "cnn" else {}
    image = partial(
        IMAGE_ENCODERS[model.images], width=model.width, dtype=low_precision(config, device), **order
    )
    vector = partial(VectorEncoder, agents=None if spec.observed_alike else agents)
    shapes = _shapes(spec, config).items()
    return Parts({name: image(shape) if name in spec.images else vector(shape) for name, shape in shapes})


def _custom(spec: Spec, config: Config, encoder: Factory) -> CustomParts:
    def build(shapes: Shapes) -> Any:
        return call("encoder", encoder, shapes=shapes, width=config.model.width)

    try:
        return CustomParts(build, _shapes(spec, config), spec.images)
    except EncoderError as error:
        raise InputError(f"The encoder {encoder.name} {error}.") from None


def compiled_precision(config: Config) -> torch.autocast:
    """Eager code would lose more time in casting than it gained."""
    return torch.autocast("cpu", enabled=low_precision(config, CPU) == torch.bfloat16)


def low_precision(config: Config, device: torch.device) -> torch.dtype:
    if device.type == "cuda":
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_bfloat16 = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if config.precision == "auto" and has_bfloat16 else torch.float32
