"""A battle from above. The allies are yellow, and a line joins each unit to its target."""

from typing import Any

import numpy as np

from majorrl_envs.contract import Picture
from majorrl_envs.sketch import COLOURS, LINES, NIGHT, PANEL, Sketch

SIDE, MARGIN = 640, 32
CLOSEST = 0.65  # of the map is shown, and more once a unit strays
TEAMS, HEALTH = (COLOURS[0], COLOURS[2]), "#58d36b"


def draw(battle: dict[str, np.ndarray], rules: Any) -> Picture:
    """`battle` is one row of a batch, and `rules` is jaxmarl's SMAX."""
    sketch, kinds = Sketch(SIDE, SIDE), battle["unit_types"]
    half_map = np.array([rules.map_width, rules.map_height]) / 2
    offsets = battle["unit_positions"] - half_map
    scale = (SIDE / 2 - MARGIN) / max(np.abs(offsets).max(), CLOSEST * half_map.max())
    _ground(sketch, *scale * half_map)
    places = SIDE / 2 + offsets * (scale, -scale)
    radii = 2 + scale * np.asarray(rules.unit_type_radiuses)[kinds]
    shares = battle["unit_health"] / np.asarray(rules.unit_type_health)[kinds]
    colours, alive = [TEAMS[int(team)] for team in battle["unit_teams"]], battle["unit_alive"]
    for unit in np.flatnonzero(~alive):
        for slope in (-4, 4):
            sketch.line([places[unit] - (4, slope), places[unit] + (4, slope)], colours[unit] + "66", 2)
    for unit in np.flatnonzero(alive):
        if (aim := int(battle["prev_attack_actions"][unit]) - rules.num_movement_actions) >= 0:
            # Enemies count their targets from the other end.
            target = rules.num_allies + aim if unit < rules.num_allies else rules.num_allies - 1 - aim
            sketch.line([places[unit], places[target]], colours[unit] + "88", 1.5)
    for unit in np.flatnonzero(alive):
        at, radius = places[unit], radii[unit]
        sketch.oval(at, radius, radius, colours[unit], NIGHT, 1)
        sketch.text(at, rules.unit_type_shorthands[kinds[unit]], 12, NIGHT)
        sketch.bar(at - (0, radius + 5), radius, 1.5, shares[unit], HEALTH)
    return sketch.picture()


def _ground(sketch: Sketch, across: float, down: float) -> None:
    middle = SIDE / 2
    sketch.box((middle, middle), across, down, "#20253a", LINES)
    for share in np.linspace(-1, 1, 17)[1:-1]:
        sketch.line(
            [(middle + share * across, middle - down), (middle + share * across, middle + down)], PANEL
        )
        sketch.line(
            [(middle - across, middle + share * down), (middle + across, middle + share * down)], PANEL
        )
