"""How many workers and how much memory a config needs."""

import math
from dataclasses import replace

from majorrl.config.schema import Config
from majorrl.errors import InputError
from majorrl_envs.spec import Spec
from majorrl_policies import PATCH, THUMBNAIL_SHRINK, TILE

ENVS_A_WORKER = 8  # with fewer, a worker's time goes to Python and not to its batch
PROCESS_BYTES = 350 << 20  # Python, torch and numba, loaded


def worker_count(config: Config, cpus: int) -> int:
    if config.workers is not None:
        return config.workers
    # A learner that works at the same time needs a CPU of its own.
    return max(1, min(cpus - config.overlaps, config.envs // ENVS_A_WORKER))


def observation_bytes(spec: Spec) -> int:
    """Of one team."""
    sizes = (
        math.prod(part.shape) * (1 if part.dtype == "uint8" else 4) for part in spec.observations.values()
    )
    return len(spec.agents) * sum(sizes)


def kept_bytes(spec: Spec, config: Config) -> int:
    """The same, with each image as its encoder keeps it, or a little more."""
    kind = config.model.images if config.encoder is None else None

    def kept(side: int) -> int:
        if kind == "thumbnail" and not config.mvdan.inputs:  # an image that no view reads stays whole
            return math.ceil(side / THUMBNAIL_SHRINK)
        return side + -side % (PATCH * TILE) if kind == "tiles" else side

    parts = {
        name: replace(part, shape=(*map(kept, part.shape[:2]), part.shape[2]))
        if part.dtype == "uint8"
        else part
        for name, part in spec.observations.items()
    }
    return observation_bytes(replace(spec, observations=parts))


def rollout_bytes(spec: Spec, config: Config) -> int:
    seen = config.frames * kept_bytes(spec, config)
    seen += config.model.gru * 4 * (len(spec.agents) + 1) * config.model.width
    recorded = len(spec.agents) * (8 * (len(spec.choices) + spec.continuous) + sum(spec.choices) + 32)
    return (config.horizon + 2) * config.envs * (seen + recorded + 4 * spec.state_size + 64)


def replay_bytes(spec: Spec, config: Config) -> int:
    if not config.replays:
        return 0
    seen = kept_bytes(spec, config)
    return config.q.replay * (seen + len(spec.agents) * (2 + sum(spec.choices) + 4 * len(spec.choices)) + 28)


def playing_bytes(spec: Spec, config: Config) -> int:
    """A few full-size observations of each environment, and the policy's work on one."""
    agents = len(spec.agents)
    return config.envs * (
        (4 + config.frames) * observation_bytes(spec) + agents * (64 * config.model.width + 16 * agents)
    )


def update_bytes(spec: Spec, config: Config) -> int:
    """Of each replayed step in an update: its two ends, and what each view makes of them."""
    hidden = 16 * len(spec.agents) * config.model.width * (config.model.blocks + 1)
    return config.views * (8 * config.frames * observation_bytes(spec) + hidden)


def model_bytes(spec: Spec, config: Config) -> int:
    """Roughly, the weights with their targets and Adam's moments."""
    width, agents = config.model.width, len(spec.agents)
    # A dense layer reads each number of a vector, and about one for each three values of an image.
    inputs = config.frames * observation_bytes(spec) // agents // 3
    encoders = {"mat": 1, "mat-dec": 2, "happo": 2 * agents}.get(config.method, 1 + agents)
    encoders = config.views if config.replays else encoders
    parameters = (16 * config.model.blocks + 12) * width**2 + 4 * width * config.major.hidden + 200_000
    parameters += (encoders * (inputs + 8 * width) + spec.state_size) * width
    return 4 * 4 * parameters


def store_bytes(spec: Spec, config: Config) -> int:
    """Ray's store holds the rollouts in flight and a few states. A small store keeps its pages warm."""
    return (2 + config.overlaps) * rollout_bytes(spec, config) + 4 * model_bytes(spec, config) + (100 << 20)


def memory_needs(spec: Spec, config: Config, workers_beside: int) -> dict[str, int]:
    """By the keys that set each. `workers_beside` counts the rollout workers on the learner's machine."""
    processes = 1 + workers_beside
    rollouts = (3 + config.overlaps) * rollout_bytes(
        spec, config
    )  # at the workers, on the way, at the learner
    replay = replay_bytes(spec, config)
    return {
        f"envs={config.envs} or horizon={config.horizon}": rollouts + playing_bytes(spec, config),
        f"model.width={config.model.width}": (3 + processes // 4) * model_bytes(spec, config),
        f"q.replay={config.q.replay}, which takes {replay / 1e9:,.1f} GB": replay,
        f"q.batch={config.q.batch}": config.replays * config.q.batch * update_bytes(spec, config),
        f"workers={workers_beside}": processes * PROCESS_BYTES,
    }


def check_memory(spec: Spec, config: Config, available: int, workers_beside: int) -> None:
    needs = memory_needs(spec, config, workers_beside)
    total = sum(needs.values())
    if total > available:
        raise InputError(
            f"This run needs about {total / 1e9:,.1f} GB of memory and there are {available / 1e9:,.1f} GB. "
            f"Lower {max(needs, key=needs.__getitem__)}."
        )
