"""What acting and learning ask of any method's networks."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from jaxtyping import Bool, Float
from torch import Tensor, nn

from majorrl_policies.actions import ActionDistribution, Actions, Mask, Parameters
from majorrl_policies.encoders import Flags, Observations
from majorrl_policies.layers import Tokens
from majorrl_policies.memory import Hidden, Memory
from majorrl_policies.moments import RunningMoments

Values = Float[Tensor, "batch agent"]
States = Float[Tensor, "batch feature"]


class Scene(NamedTuple):
    """Some views of the team."""

    encode: Callable[[nn.Module], Tokens]  # runs an encoder on the observations, once however often asked
    present: Flags
    acting: Flags
    mask: Mask
    state: States
    memory: Memory


class FlatScene(NamedTuple):
    """A scene as plain tensors, which compiled code can take."""

    observations: Observations
    present: Flags
    acting: Flags
    mask: Mask
    state: States
    memory: Hidden

    def scene(self) -> Scene:
        encode = cache(lambda encoder: encoder(self.observations, self.present))
        return Scene(encode, self.present, self.acting, self.mask, self.state, Memory(self.memory.clone()))


class Decision(NamedTuple):
    actions: Actions
    log_probs: Actions


class Actor(nn.Module):
    """Chooses the actions of some agents."""

    encoder: nn.Module  # from observations and who is present to a latent for each agent
    distribution: ActionDistribution
    used_slots: Bool[Tensor, "agent slot"]  # the slots of the padded action that each agent has

    def recall(self, scene: Scene) -> Tokens:
        """The latents, with whatever is remembered of the episode."""
        return scene.encode(self.encoder)

    @abstractmethod
    def act(self, latents: Tokens, acting: Flags, mask: Mask, noise: Parameters) -> Decision: ...

    def decode(self, latents: Tokens, acting: Flags, actions: Actions) -> Tokens:
        """What each agent's action is computed from, given what the team did."""
        return latents

    @abstractmethod
    def score(self, decoded: Tokens, mask: Mask, actions: Actions) -> tuple[Actions, Actions]:
        """Each slot's log-probability and entropy."""

    def log_probs(self, scene: Scene, actions: Actions) -> Actions:
        """What `act` would have given, had it chosen these actions."""
        return self.score(self.decode(self.recall(scene), scene.acting, actions), scene.mask, actions)[0]


class TeamPolicy(Actor):
    """The whole team's actor, with a critic."""

    value_scale: RunningMoments
    memory_shape: tuple[int, int] = (0, 0)  # of one environment's hidden states

    @abstractmethod
    def scaled_values(self, scene: Scene) -> Values: ...

    def values(self, scene: Scene) -> Values:
        """In reward units."""
        return self.value_scale.restore(self.scaled_values(scene))

    @abstractmethod
    def reduce(self, observations: Observations) -> Observations:
        """Observations that encode the same, with nothing that would go unread: cheaper to keep and send."""

    @abstractmethod
    def update_moments(self, observations: Observations, present: Flags, state: States) -> None: ...

    def narrow(self, share: float) -> None:
        for module in self.modules():
            if isinstance(module, ActionDistribution):
                module.narrow(share)
