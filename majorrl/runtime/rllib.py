"""A trained policy as an RLlib `RLModule`, to play in RLlib's environments and beside its learners."""

from typing import Any

import numpy as np
from gymnasium import Space
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.utils.numpy import convert_to_numpy
from ray.rllib.utils.spaces import space_utils
from ray.rllib.utils.torch_utils import convert_to_torch_tensor

from majorrl.api import PathLike, check_league_options
from majorrl.errors import InputError
from majorrl.runs.folder import RunFolder
from majorrl.runs.reopening import stored_encoder
from majorrl.shipping.lineup import Lineup
from majorrl.shipping.source import open_source

SEQUENCE_STEPS = (
    20  # RLlib's learner cuts the episodes of any module with a state, even of one that is frozen
)


def module_spec(
    path: PathLike,
    agent: str | None = None,
    *,
    member: str | None = None,
    characters: tuple[str, str] | None = None,
    best: bool = False,
    trust_code: bool = False,
    normalize_actions: bool = True,
) -> RLModuleSpec:
    """Of a run's policy as one `agent`, or else as its whole team, whose spaces are then a Dict or a Tuple.

    `normalize_actions` must be as in RLlib's config. The other options are those of `majorrl.load`.
    """
    folder = RunFolder(path)
    check_league_options(folder, best, {} if member is None else {"member": member})
    settings: dict[str, Any] = {
        "path": folder.location,
        "agent": agent,
        "member": member,
        "characters": characters,
    }
    settings |= {"best": best, "trust_code": trust_code, "normalize_actions": normalize_actions}
    _line_up(settings)  # so that a mistake shows here, and not in each of RLlib's actors
    return RLModuleSpec(TrainedModule, model_config=settings | {"max_seq_len": SEQUENCE_STEPS})


class TrainedModule(TorchRLModule):
    """Inference is greedy, and exploration samples. Memory, frames and a held action are RLlib's state."""

    action_space: Space[Any]
    model_config: dict[str, Any]

    def setup(self) -> None:
        self.lineup = _line_up(self.model_config)
        self.network, self.random = self.lineup.source.network, np.random.default_rng()

    def get_initial_state(self) -> dict[str, np.ndarray]:
        return self.lineup.first_state()

    def _forward_inference(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        return self._act(batch, greedy=True)

    def _forward_exploration(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        return self._act(batch, greedy=False)

    def _forward_train(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        raise InputError("A majorrl policy only plays in RLlib. Leave it out of `policies_to_train`.")

    def _act(self, batch: dict[str, Any], greedy: bool) -> dict[str, Any]:
        rows, is_stateful = space_utils.unbatch(convert_to_numpy(batch[Columns.OBS])), self.is_stateful()
        if is_stateful:  # RLlib then adds an axis of time, one step long
            rows = [row for steps in rows for row in space_utils.unbatch(steps)]
        state: Any = convert_to_numpy(batch[Columns.STATE_IN]) if is_stateful else {}
        actions, state = self.lineup.act(rows, state, self.random, greedy)
        if self.model_config["normalize_actions"]:  # RLlib will stretch [-1, 1] to a Box's bounds again
            spaces = space_utils.get_base_struct_from_space(self.action_space)
            actions = [space_utils.normalize_action(action, spaces) for action in actions]
        if not is_stateful:
            return {Columns.ACTIONS: convert_to_torch_tensor(space_utils.batch(actions))}
        timed = space_utils.batch([space_utils.batch([action]) for action in actions])
        return dict(convert_to_torch_tensor({Columns.ACTIONS: timed, Columns.STATE_OUT: state}))


def _line_up(settings: dict[str, Any]) -> Lineup:
    folder = RunFolder(settings["path"])
    encoder = stored_encoder(folder, None, settings["trust_code"])
    source = open_source(folder, settings["member"], settings["best"], encoder)
    return Lineup(source, settings["agent"], settings["characters"])
