"""One decision of a team as a torch module, from observations to actions. This is what is traced."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from majorrl.league.task import SEAT
from majorrl.shipping.operators import PlainOperators
from majorrl.shipping.source import Source
from majorrl_envs.adapters.actions import Scaling, action_space, scaling
from majorrl_envs.spec import Space, Spec
from majorrl_policies import GRAPH_ROW
from majorrl_policies.base import Scene
from majorrl_policies.memory import Memory
from majorrl_policies.multiview import MultiView

OBSERVATION = "observation."  # begins the name of an input that is a part of the observation
DISCRETE, CONTINUOUS = "discrete_actions", "continuous_actions"


class Decider(nn.Module):
    """The trained network's own methods, between the task's masks and its units."""

    def __init__(self, source: Source, names: Sequence[str]) -> None:
        """`names` are those of the inputs. They come by place, as a tracer would take names for code."""
        super().__init__()
        self.names = names
        self.network, self.spec, self.row = source.network, source.spec, torch.from_numpy(source.graph_row)
        # The seats of a game may differ in their actions, and then the `seat` input picks between them.
        self.by_seat = source.member is not None and SEAT in self.spec.observations
        agents = source.outside.agents[: None if self.by_seat else len(self.spec.agents)]
        self.units = Units(Spec(agents, {}))

    def forward(self, *tensors: Tensor) -> dict[str, Tensor]:
        inputs = dict(zip(self.names, tensors, strict=True))
        present, acting, network = inputs["present"], inputs["acting"], self.network
        seen = {key.removeprefix(OBSERVATION): x for key, x in inputs.items() if key.startswith(OBSERVATION)}
        if GRAPH_ROW in self.spec.observations:
            seen[GRAPH_ROW] = self.row.expand(*present.shape, -1)

        def own(rows: Tensor) -> Tensor:
            return torch.where(seen[SEAT][..., :1] > 0, rows[:, :1], rows[:, 1:]) if self.by_seat else rows

        def encode(encoder: nn.Module) -> Tensor:
            latents: Tensor = encoder(seen, present)
            return latents

        nothing = present[..., None][..., :0]  # for what this network does not read
        mask = inputs["action_mask"] & (own(self.units.options[None]) > 0) if self.spec.choices else nothing
        memory = Memory(inputs["memory"].clone() if "memory" in inputs else nothing)
        with PlainOperators():
            latents = network.recall(Scene(encode, present, acting, mask, nothing, memory))
            decision = network.act(latents, acting, mask, inputs["noise"])

        outputs = {name: own(actions) for name, actions in self.units(decision.actions).items()}
        outputs["log_probs"] = torch.where(network.used_slots, decision.log_probs, 0)
        if isinstance(network, MultiView):
            outputs["q_values"] = latents[..., :-1] * network.unit
        if "memory" in inputs:
            outputs["next_memory"] = memory.hidden
        return outputs


class Units(nn.Module):
    """From action slots to each agent's own numbers. Slots that an agent lacks come out as zero."""

    options: Tensor
    firsts: Tensor
    whole: Tensor

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.choices, self.continuous = len(spec.choices), spec.continuous
        tables = {name: np.zeros((len(spec.agents), self.continuous)) for name in (*Scaling._fields, "whole")}
        firsts = np.zeros((len(spec.agents), self.choices), np.int64)
        for place, agent in enumerate(spec.agents):
            for _, leaf, slots in placed_leaves(action_space(agent)):
                if leaf.kind == "Box":
                    fields = scaling(leaf)._asdict() | {"whole": np.dtype(leaf.dtype).kind != "f"}
                    for name, field in fields.items():
                        tables[name][place, slots] = np.ravel(field)
                else:
                    firsts[place, slots] = leaf.bounds(leaf.dtype)[0].ravel()
        self.any_endless, self.any_whole = (bool(tables[name].any()) for name in ("endless", "whole"))
        largest = np.finfo(np.float32).max
        for name, table in tables.items():
            kind = torch.bool if name in ("endless", "whole") else torch.float32
            self.register_buffer(name, torch.tensor(table.clip(-largest, largest), dtype=kind))
        self.register_buffer("firsts", torch.from_numpy(firsts))
        self.register_buffer("options", torch.from_numpy(spec.own_options).float())  # ONNX picks no bools

    def forward(self, slots: Tensor) -> dict[str, Tensor]:
        actions = {}
        if self.choices:
            actions[DISCRETE] = slots[..., : self.choices].long() + self.firsts
        if self.continuous:
            tables = Scaling(*(getattr(self, name) for name in Scaling._fields))
            values = tables.apply(slots[..., self.choices :], self.any_endless, torch)
            actions[CONTINUOUS] = (
                torch.where(self.whole, values.round(), values) if self.any_whole else values
            )
        return actions


def placed_leaves(space: Space) -> list[tuple[tuple[str | int, ...], Space, slice]]:
    """Each leaf of an action space with its path, and its columns among the actions of its kind."""
    placed, taken = [], {False: 0, True: 0}
    for path, leaf in space.leaves():
        continuous = leaf.kind == "Box"
        start = taken[continuous]
        taken[continuous] += math.prod(leaf.shape)
        placed.append((path, leaf, slice(start, taken[continuous])))
    return placed
