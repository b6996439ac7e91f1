"""What the window shows: the match, with the menu or a notice over it and the keys below."""

from functools import lru_cache

import numpy as np

from majorrl.viewing.filming import STRIP
from majorrl.viewing.keys import BUTTONS
from majorrl.viewing.menu import OPPONENT, ROWS
from majorrl.viewing.sitting import Sitting
from majorrl_envs.arena.picture import HEIGHT, WIDTH, button_names
from majorrl_envs.contract import Picture
from majorrl_envs.sketch import COLOURS, DIM, INK, LINES, NIGHT, PANEL, Sketch

FOOTER = 112
SIZE = WIDTH, HEIGHT + FOOTER
YOU, THEY = COLOURS[:2]
VERDICTS = {"won": ("You win", YOU), "lost": ("You lose", THEY), "drew": ("A draw", INK)}
HINTS = {
    "menu": "Arrows: choose,  Enter: fight,  Esc: quit",
    "over": "Enter: rematch,  Esc: menu",
    "paused": "P: go on,  Esc: menu",
}


def title(sitting: Sitting) -> str:
    return f"majorrl: you v {sitting.menu.chosen[OPPONENT]}, {_score(sitting)} ({sitting.phase})"


def draw(sitting: Sitting, early: float) -> Picture:
    game, phase = sitting.rivals.game, sitting.phase
    scene = game.render(0, early if phase == "fight" else 0)
    if phase == "menu":
        _lay(scene, _menu(sitting), top=0)
    elif phase == "over":
        _lay(scene, _notice(*VERDICTS[sitting.matches[-1]["result"]]), top=150)
    elif phase in ("ready", "paused"):
        _lay(scene, _notice("Paused" if phase == "paused" else "Ready", INK), top=150)
    held, hint = frozenset(sitting.keyboard.held), HINTS.get(phase, "P: pause,  Esc: menu")
    players = f"{_score(sitting).capitalize()}. Now against {sitting.menu.chosen[OPPONENT][:30]}"
    return np.concatenate(
        [scene, _footer(players, hint, button_names(game.fighter(0, 0), game.roster), held)]
    )


def _score(sitting: Sitting) -> str:
    return ", ".join(f"{result} {count}" for result, count in sitting.score().items())


def _lay(scene: Picture, band: Picture, top: int) -> None:
    scene[top : top + len(band)] = band


def _menu(sitting: Sitting) -> Picture:
    sketch, menu = Sketch(WIDTH, 196), sitting.menu
    sketch.text((WIDTH / 2, 30), "Arena", 28)
    for y, row, colour in zip((80, 122, 164), ROWS, (YOU, THEY, THEY), strict=True):
        is_active, name = row == menu.row, menu.chosen[row]
        sketch.text((WIDTH / 2 - 140, y), row, 17, INK if is_active else DIM, align=1)
        sketch.box((WIDTH / 2, y), 125, 17, PANEL, colour if is_active else None, radius=8)
        sketch.text((WIDTH / 2, y), name[:20], 18, colour)
        if is_active and len(menu.options(row)) > 1:
            for side in (-1, 1):
                x = WIDTH / 2 + 104 * side
                sketch.polygon([(x, y - 7), (x + 9 * side, y), (x, y + 7)], INK)
        if row == OPPONENT:
            sketch.text((WIDTH / 2 + 140, y), sitting.rivals.by_name[name].note, 15, DIM, align=0)
    return sketch.picture()


@lru_cache
def _notice(text: str, colour: str) -> Picture:
    sketch = Sketch(WIDTH, 56, STRIP)
    sketch.text((WIDTH / 2, 28), text, 34, colour)
    return sketch.picture()


@lru_cache(maxsize=32)
def _footer(players: str, hint: str, moves: tuple[str, ...], held: frozenset[str]) -> Picture:
    sketch = Sketch(WIDTH, FOOTER, STRIP)

    def cap(x: float, y: float, half_width: float, text: str, is_held: bool) -> None:
        sketch.box((x, y), half_width, 13, YOU if is_held else LINES, radius=5)
        sketch.text((x, y), text, 14, NIGHT if is_held else INK)

    sketch.text((16, 18), players, 16, YOU, align=0)
    sketch.text((WIDTH - 16, 18), hint, 14, DIM, align=1)
    for key, arrow, x, y in (
        ("w", "up", 61, 56),
        ("a", "left", 30, 87),
        ("s", "down", 61, 87),
        ("d", "right", 92, 87),
    ):
        cap(x, y, 14, key.upper(), bool(held & {key, arrow}))
    sketch.text((114, 78), "or arrows:", 13, DIM, align=0)
    sketch.text((114, 95), "walk", 14, align=0)
    for place, (key, move) in enumerate(zip(BUTTONS, moves, strict=True)):
        row, column = (1, place) if place < 4 else (0, place - 4)
        x, y, half_width = 200 + 118 * column, 56 + 31 * row, 14 if len(key) == 1 else 30
        cap(x + half_width, y, half_width, key.capitalize(), key in held)
        sketch.text((x + 2 * half_width + 7, y), move[:11], 14, align=0)
    return sketch.picture()
