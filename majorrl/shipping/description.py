"""What a player must know, as the JSON that goes into a file's metadata."""

from collections.abc import Collection
from dataclasses import asdict
from typing import Any

from majorrl.shipping.decider import CONTINUOUS, DISCRETE, OBSERVATION, placed_leaves
from majorrl.shipping.source import Source
from majorrl.snapshot import Arrays
from majorrl_envs.adapters.actions import action_space
from majorrl_envs.adapters.observations import Image, OneHot, Reader, spec_readers
from majorrl_envs.spec import Agent, Space

KEY, FORMAT = "majorrl", 1


def describe(source: Source, inputs: Arrays, outputs: Arrays) -> dict[str, Any]:
    """`inputs` and `outputs` are examples of those that the file has."""
    config, spec, outside = source.config, source.spec, source.outside
    readers, masks = spec_readers(outside), outside.own_options
    return {
        "format": FORMAT,
        "task": config.short_task,
        "algo": config.algo,
        "member": source.member and source.member.name,
        "characters": list(source.member.characters) if source.member else [],
        "steps": source.steps,
        "weights_sha256": source.weights_sha256,
        "action_repeat": config.action_repeat,
        "frames": config.frames,
        "seated": source.is_seated,
        "choices": list(spec.choices),
        "continuous": spec.continuous,
        "inputs": _layout(inputs),
        "outputs": _layout(outputs),
        "ids": {OBSERVATION + name: part.ids for name, part in spec.observations.items() if part.ids},
        "agents": [
            _agent(agent, own, mask.nonzero()[0].tolist(), inputs)
            for agent, own, mask in zip(outside.agents, readers, masks, strict=True)
        ],
    }


def _layout(arrays: Arrays) -> dict[str, Any]:
    return {name: {"shape": x.shape[1:], "dtype": x.dtype.name} for name, x in arrays.items()}


def _agent(
    agent: Agent, readers: list[Reader], options: list[int], inputs: Collection[str]
) -> dict[str, Any]:
    space = action_space(agent)
    columns = {path: own for path, _, own in placed_leaves(space)}

    def action(space: Space, path: tuple[Any, ...] = ()) -> dict[str, Any]:
        if path not in columns:
            return {
                "kind": space.kind,
                "items": [[key, action(item, (*path, key))] for key, item in space.items],
            }
        return {
            "kind": space.kind,
            "output": CONTINUOUS if space.kind == "Box" else DISCRETE,
            "columns": [columns[path].start, columns[path].stop],
        } | {key: asdict(space)[key] for key in ("shape", "dtype", "low", "high")}

    return {
        "name": agent.name,
        "observation": [_leaf(reader) for reader in readers if OBSERVATION + reader.name in inputs],
        "options": options,
        "firsts": [first for _, leaf in space.leaves() if leaf.options for first in _firsts(leaf)],
        "action": action(space),
    }


def _leaf(reader: Reader) -> dict[str, Any]:
    """How a leaf of the agent's own observation goes into an input."""
    space = reader.space
    leaf: dict[str, Any] = {
        "input": OBSERVATION + reader.name,
        "path": reader.path,
        "shape": reader.part.shape,
    }
    if isinstance(reader, OneHot):
        leaf["one_hot"] = {"first": _firsts(space), "options": space.options}
    if isinstance(reader, Image) and space.dtype != "uint8":
        leaf["to_bytes"] = {"low": space.low, "high": space.high}
    if isinstance(reader, Image) and reader.channels_first:
        leaf["channels_first"] = True
    return leaf


def _firsts(space: Space) -> list[int]:
    return list(space.bounds(object)[0].ravel())
