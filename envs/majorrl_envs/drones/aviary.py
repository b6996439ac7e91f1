"""One world of gym-pybullet-drones, with its own physics, controller and cameras."""

import warnings
from contextlib import redirect_stdout
from io import StringIO

import numpy as np
from jaxtyping import Float, UInt8

from majorrl_envs.drones.sensors import (
    FAR,
    FLOOR_LABEL,
    NEAR,
    OBJECT_LABELS,
    SKY_LABEL,
    Observation,
    drone_labels,
    encode_depth,
)
from majorrl_envs.drones.tasks import TICK_RATE

with warnings.catch_warnings(action="ignore"):  # that pkg_resources is deprecated
    from gym_pybullet_drones.envs.BaseRLAviary import BaseRLAviary
    from gym_pybullet_drones.utils.enums import ActionType, ObservationType

BODY_BITS = 2**24 - 1  # of a value in the segmentation mask; the rest number the body's link


class Aviary(BaseRLAviary):  # type: ignore[misc]
    """It only flies. The task gives rewards and ends, and asks for frames when it needs them."""

    def __init__(self, drones: int, camera: Observation | None) -> None:
        sight = ObservationType.RGB if camera else ObservationType.KIN  # RGB also places the four objects
        with redirect_stdout(StringIO()), warnings.catch_warnings(action="ignore"):
            super().__init__(num_drones=drones, ctrl_freq=TICK_RATE, obs=sight, act=ActionType.VEL)
        self._camera = camera
        # Bodies are numbered as they are loaded, and the sky is -1.
        self._labels = np.array([FLOOR_LABEL, *drone_labels(drones), *OBJECT_LABELS, SKY_LABEL], np.uint8)

    def launch(
        self, positions: Float[np.ndarray, "drone 3"], attitudes: Float[np.ndarray, "drone 3"]
    ) -> None:
        self.INIT_XYZS, self.INIT_RPYS = positions, attitudes
        self.reset()
        for controller in self.ctrl:  # `reset` would let them remember the last episode
            controller.reset()

    def kinematics(self) -> Float[np.ndarray, "drone 12"]:
        return np.hstack([self.pos, self.rpy, self.vel, self.ang_v])

    def frames(self) -> UInt8[np.ndarray, "drone row column channel"]:
        return np.array([self._frame(drone) for drone in range(self.NUM_DRONES)], np.uint8)

    def _frame(self, drone: int) -> UInt8[np.ndarray, "row column channel"]:
        colours, buffer, mask = self._getDroneImages(drone, segmentation=self._camera == "segmentation")
        if self._camera == "rgb":
            return np.asarray(colours[..., :3])
        if self._camera == "depth":
            metres = NEAR * FAR / (FAR - (FAR - NEAR) * buffer.astype(float))
            return np.asarray(encode_depth(metres[..., None]))
        return self._labels[np.where(mask < 0, -1, mask & BODY_BITS)[..., None]]

    def _nothing(self) -> None:
        pass

    _computeObs = _computeReward = _computeTerminated = _computeTruncated = _computeInfo = _nothing
