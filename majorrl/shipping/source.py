"""The one network that is to leave a run, with all that it takes to play it."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float

from majorrl.config.schema import Config
from majorrl.errors import InputError
from majorrl.league.members import Member, refit
from majorrl.league.stored import StoredLeague
from majorrl.league.task import ids_of
from majorrl.networks import restore_policy
from majorrl.runs.folder import RunFolder
from majorrl_envs.code import Factory
from majorrl_envs.spec import Spec
from majorrl_policies.base import TeamPolicy


@dataclass(frozen=True)
class Source:
    config: Config
    network: TeamPolicy
    spec: Spec  # as the network has it
    outside: Spec  # as the task has it; of a two-player game, an agent for each seat
    steps: int
    weights_sha256: str
    member: Member | None = None

    @property
    def is_seated(self) -> bool:
        """Whether its one agent takes any seat of a game."""
        return bool(self.member or self.spec.seats)

    @property
    def graph_row(self) -> Float[np.ndarray, "member"]:
        """What a NeuPL member is conditioned on."""
        row = self.member.row if self.member else ()
        return np.pad(np.array(row, np.float32), (0, self.spec.state_size - len(row)))


def open_source(folder: RunFolder, member: str | None, best: bool, encoder: Factory | None) -> Source:
    """In float32 throughout, whatever this machine would choose, so that it plays alike on any."""
    config = folder.config().model_copy(update={"precision": "float32"})
    checkpoint = folder.checkpoint(best)
    spec, steps = checkpoint.manifest.spec, checkpoint.manifest.progress.steps
    if not config.league:
        network = restore_policy(spec, config, encoder, checkpoint.snapshot.state["policy"])
        seats = tuple(replace(spec.agents[0], name=seat) for seat in spec.seats)
        outside = replace(spec, agents=seats or spec.agents)
        return Source(config, network, spec, outside, steps, checkpoint.manifest.blobs["policy"])

    stored = StoredLeague(folder, checkpoint)
    chosen = _one_member(stored, member)
    assert chosen.sha256
    weights = refit(stored.weights[chosen.sha256], chosen.ids, ids_of(spec))
    network = restore_policy(spec, config, encoder, weights)
    return Source(config, network, spec, stored.league.standing.game, steps, chosen.sha256, chosen)


def _one_member(stored: StoredLeague, name: str | None) -> Member:
    shares = stored.mixture(name)
    first, *others = places = shares.nonzero()[0].tolist()
    if others:
        mixture = ", ".join(f"{stored.members[at].name} ({shares[at]:.1%})" for at in places)
        raise InputError(f"{name} is a mixture. Take its members one by one, and draw one a game: {mixture}.")
    member: Member = stored.members[first]
    if member.kind == "scripted":
        raise InputError(
            f"{member.name} is a script, and has no weights. `majorrl status` lists the members."
        )
    return member
