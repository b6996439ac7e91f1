"""MAT on HalfCheetah 6x1 at the paper's settings: 40 x 100 steps, then 10 epochs of 40 minibatches."""

PEER, WARM_AFTER, BRIEFLY = "the official MAT", 20_000, {"steps": 4000}
SETTINGS = {"task": "mujoco/HalfCheetah-6x1", "algo": "mat", "preset": "paper", "steps": 60_000}
