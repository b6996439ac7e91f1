"""Quadcopter teams with cameras, after gym-pybullet-drones."""
