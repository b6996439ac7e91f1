"""Gymnasium's v5 rewards and ends, for a whole batch. `env` is its environment, which holds the constants."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Shaped

Readings = Shaped[np.ndarray, "env"]  # records that hold some arrays of MuJoCo's data, by their names there
Controls = Float[np.ndarray, "env actuator"]
Values = Float[np.ndarray, "env"]
Outcome = tuple[Values, Bool[np.ndarray, "env"] | bool]  # the reward, and whether the episode may go on


class Body(NamedTuple):
    outcome: Callable[[Any, Readings, Readings, Controls], Outcome]  # from the readings before and after
    fields: tuple[str, ...] = ()  # what it reads besides qpos and qvel
    derived: Callable[[Any, Readings], list[Float[np.ndarray, "env _"]]] | None = None  # for observations


def runner(env: Any, before: Readings, after: Readings, controls: Controls) -> Outcome:
    return _progress(env, after["qpos"][:, 0] - before["qpos"][:, 0], controls), True


def walker(env: Any, before: Readings, after: Readings, controls: Controls) -> Outcome:
    healthy = _upright(env, after)
    return runner(env, before, after, controls)[0] + env._healthy_reward * healthy, healthy


def hopper(env: Any, before: Readings, after: Readings, controls: Controls) -> Outcome:
    state = np.hstack([after["qpos"][:, 2:], after["qvel"]])
    healthy = _upright(env, after) & _inside(state, env._healthy_state_range).all(axis=1)
    return runner(env, before, after, controls)[0] + env._healthy_reward * healthy, healthy


def ant(env: Any, before: Readings, after: Readings, controls: Controls) -> Outcome:
    healthy = _inside(after["qpos"][:, 2], env._healthy_z_range)
    advance = (after["xpos"] - before["xpos"])[:, env._main_body, 0]
    contact = env._contact_cost_weight * _squares(after["cfrc_ext"].clip(*env._contact_force_range))
    return _progress(env, advance, controls) + env._healthy_reward * healthy - contact, healthy


def humanoid(env: Any, before: Readings, after: Readings, controls: Controls) -> Outcome:
    healthy, masses = _inside(after["qpos"][:, 2], env._healthy_z_range), env.model.body_mass
    advance = ((after["xipos"] - before["xipos"])[..., 0] * masses).sum(axis=1) / masses.sum()
    contact = (env._contact_cost_weight * _squares(after["cfrc_ext"])).clip(*env._contact_cost_range)
    return _progress(env, advance, controls) + env._healthy_reward * healthy - contact, healthy


def standup(env: Any, before: Readings, after: Readings, controls: Controls) -> Outcome:
    impact = (env._impact_cost_weight * _squares(after["cfrc_ext"])).clip(*env._impact_cost_range)
    height = after["qpos"][:, 2] / env.model.opt.timestep
    return height - env._ctrl_cost_weight * _squares(controls) - impact + 1, True


def reacher(env: Any, before: Readings, after: Readings, controls: Controls) -> Outcome:
    miss = env._reward_dist_weight * _distance(env, after, "fingertip", "target")
    return -miss - env._reward_control_weight * _squares(controls), True


def pusher(env: Any, before: Readings, after: Readings, controls: Controls) -> Outcome:
    miss = env._reward_dist_weight * _distance(env, after, "object", "goal")
    reach = env._reward_near_weight * _distance(env, after, "object", "tips_arm")
    return -miss - reach - env._reward_control_weight * _squares(controls), True


# Gymnasium has the pendulums' constants in its code, and not as attributes.
def pendulum(env: Any, before: Readings, after: Readings, controls: Controls) -> Outcome:
    healthy = np.abs(after["qpos"][:, 1]) <= 0.2
    return healthy.astype(float), healthy


def double_pendulum(env: Any, before: Readings, after: Readings, controls: Controls) -> Outcome:
    (x, _, height), (_, lower, upper) = after["site_xpos"][:, 0].T, after["qvel"].T
    cost = 0.01 * x**2 + (height - 2) ** 2 + 1e-3 * lower**2 + 5e-3 * upper**2
    return env._healthy_reward * (height > 1) - cost, height > 1


def angles(env: Any, readings: Readings) -> list[Float[np.ndarray, "env _"]]:
    return [np.sin(readings["qpos"]), np.cos(readings["qpos"])]


def angles_and_aim(env: Any, readings: Readings) -> list[Float[np.ndarray, "env _"]]:
    return [*angles(env, readings), _offset(env, readings, "fingertip", "target")]


HUMANOID_FIELDS = ("cinert", "cvel", "qfrc_actuator", "cfrc_ext")
BODIES = {
    "Ant": Body(ant, ("xpos", "cfrc_ext")),
    "HalfCheetah": Body(runner),
    "Hopper": Body(hopper),
    "Humanoid": Body(humanoid, ("xipos", *HUMANOID_FIELDS)),
    "HumanoidStandup": Body(standup, HUMANOID_FIELDS),
    "InvertedDoublePendulum": Body(double_pendulum, ("site_xpos", "qfrc_constraint"), angles),
    "InvertedPendulum": Body(pendulum),
    "Pusher": Body(pusher, ("xpos",)),
    "Reacher": Body(reacher, ("xpos",), angles_and_aim),
    "Swimmer": Body(runner),
    "Walker2d": Body(walker),
}
BODIES |= {"ManySegmentAnt": BODIES["Ant"], "ManySegmentSwimmer": BODIES["Swimmer"]}


def _progress(env: Any, advance: Values, controls: Controls) -> Values:
    reward: Values = env._forward_reward_weight * (advance / env.dt)
    reward -= env._ctrl_cost_weight * _squares(controls)
    return reward


def _upright(env: Any, readings: Readings) -> Bool[np.ndarray, "env"]:
    height, angle = readings["qpos"][:, 1:3].T
    upright: np.ndarray = _inside(height, env._healthy_z_range) & _inside(angle, env._healthy_angle_range)
    return upright


def _inside(values: Float[np.ndarray, "*shape"], bounds: tuple[float, float]) -> Bool[np.ndarray, "*shape"]:
    return (bounds[0] < values) & (values < bounds[1])


def _squares(values: Float[np.ndarray, "env ..."]) -> Values:
    sums: Values = np.square(values).reshape(len(values), -1).sum(axis=1)
    return sums


def _offset(env: Any, readings: Readings, part: str, origin: str) -> Float[np.ndarray, "env 3"]:
    places = readings["xpos"]
    offset: np.ndarray = places[:, env.model.body(part).id] - places[:, env.model.body(origin).id]
    return offset


def _distance(env: Any, readings: Readings, part: str, origin: str) -> Values:
    return np.asarray(np.linalg.norm(_offset(env, readings, part, origin), axis=1))
