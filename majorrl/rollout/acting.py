"""A network seen from NumPy: views in, actions and values out."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from majorrl_envs.contract import View
from majorrl_envs.spec import Spec
from majorrl_policies.mat import MAT


class Choice(NamedTuple):
    actions: Float[np.ndarray, "env agent slot"]
    log_probs: Float[np.ndarray, "env agent slot"]
    values: Float[np.ndarray, "env agent"]


@torch.inference_mode()
def act(policy: MAT, view: View, noise: Float[np.ndarray, "env agent parameter"]) -> Choice:
    latents = _encode(policy, view)
    decision = policy.act(latents, *map(torch.from_numpy, (view.acting, view.action_mask, noise)))
    return Choice(decision.actions.numpy(), decision.log_probs.numpy(), policy.values(latents).numpy())


@torch.inference_mode()
def value(policy: MAT, view: View) -> Float[np.ndarray, "env agent"]:
    return policy.values(_encode(policy, view)).numpy(force=True)


@torch.inference_mode()
def appraise(policy: MAT, view: View, actions: Float[np.ndarray, "env agent slot"]) -> Choice:
    """What `act` would have given, had it chosen these actions."""
    latents = _encode(policy, view)
    acting, mask, taken = (
        torch.from_numpy(array).to(latents.device) for array in (view.acting, view.action_mask, actions)
    )
    log_probs, _ = policy.score(policy.decode(latents, acting, taken), mask, taken)
    return Choice(actions, log_probs.numpy(force=True), policy.values(latents).numpy(force=True))


def reduce(policy: MAT, view: View) -> View:
    """The view with its images cut down to what the policy reads."""
    observations = {name: torch.from_numpy(part) for name, part in view.observations.items()}
    reduced = policy.encoder.observer.reduce(observations)
    return replace(view, observations={name: part.numpy() for name, part in reduced.items()})


def draw_noise(
    spec: Spec, random: np.random.Generator, count: int, greedy: bool = False
) -> Float[np.ndarray, "count agent parameter"]:
    """What turns a policy's outputs into samples. Without it they give the likeliest action."""
    options = random.gumbel(size=(count, len(spec.agents), sum(spec.choices)))
    values = random.standard_normal((count, len(spec.agents), spec.continuous))
    noise: np.ndarray = np.concatenate([options, values], axis=2, dtype=np.float32)
    return np.zeros_like(noise) if greedy else noise


def _encode(policy: MAT, view: View) -> Tensor:
    device = policy.used_slots.device
    observations = {name: torch.from_numpy(part).to(device) for name, part in view.observations.items()}
    latents: Tensor = policy.encoder(observations, torch.from_numpy(view.present).to(device))
    return latents
