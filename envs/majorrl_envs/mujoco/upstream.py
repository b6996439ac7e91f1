"""gymnasium-robotics' own environments, from which ours take their models, constants and starts."""

from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gymnasium
import mujoco

with redirect_stderr(StringIO()):  # it prints a notice about other environments, in every process
    from gymnasium_robotics import mamujoco_v1
    from gymnasium_robotics.envs.multiagent_mujoco import many_segment_ant, many_segment_swimmer

SEGMENTS = {"ManySegmentAnt": many_segment_ant, "ManySegmentSwimmer": many_segment_swimmer}


def team_env(body: str, partition: str | None, depth: int) -> Any:
    team = mamujoco_v1.parallel_env(body, partition, agent_obsk=depth, gym_env=whole_env(body, partition))
    # Joints are observed in the order of their labels. Three of Pusher's share one, which would leave their
    # order to memory addresses, so that workers disagreed on what a column means.
    for rings in getattr(team, "k_dicts", []):
        for joints in rings.values():
            joints.sort(key=lambda joint: (joint.label, joint.act_ids))
    return team


def whole_env(body: str, partition: str | None) -> Any:
    """The Gymnasium environment that a scenario shares out."""
    name = f"{body.removeprefix('ManySegment')}-v5"
    with _no_warnings():
        if body not in SEGMENTS or partition is None:
            return gymnasium.make(name)
        # `mamujoco_v1` writes this file inside its own package, where workers would delete each other's.
        with TemporaryDirectory() as folder:
            agents, segments = map(int, partition.split("x"))
            path = str(Path(folder, "body.xml"))
            SEGMENTS[body].gen_asset(agents * segments, path)
            return gymnasium.make(name, xml_file=path)


@contextmanager
def _no_warnings() -> Iterator[None]:
    """HalfCheetah's model is deprecated in part, which MuJoCo would log to a file in the user's folder."""
    handler = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(lambda message: None)
    try:
        yield
    finally:
        mujoco.set_mju_user_warning(handler)
