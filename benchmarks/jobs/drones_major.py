"""MAT+MAJOR on four camera drones at its authors' settings: 20 x 200 steps, then 10 epochs of one batch."""

PEER, WARM_AFTER, BRIEFLY = "the authors' code", 4000, {"steps": 4000}
SETTINGS = {
    "task": "drones/flock",
    "preset": "paper",
    "steps": 20_000,
    "envs": 20,
    "horizon": 200,
    "minibatches": 1,
    "major.batch": 256,
}
