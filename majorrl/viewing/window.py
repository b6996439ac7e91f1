"""The window and its clock. This is all that uses pygame."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from io import StringIO
from typing import TYPE_CHECKING

from majorrl.errors import InputError
from majorrl_envs.arena.terms import TICK_RATE

with redirect_stdout(StringIO()):  # it announces its version
    import pygame

if TYPE_CHECKING:
    from majorrl.viewing.sitting import Sitting

FRAME_RATE = 40  # hertz; frames between two ticks show movement part of the way
UNSEEN = ("dummy", "offscreen")  # the drivers that SDL settles for when it finds no screen


@contextmanager
def display() -> Iterator[None]:
    try:
        pygame.display.init()
        found = pygame.display.get_driver() not in UNSEEN
    except pygame.error:
        found = False
    try:
        if not found:
            raise InputError(
                "play needs a screen, and found none. Use a desktop or `ssh -X`, or `majorrl render`."
            )
        yield
    finally:
        pygame.display.quit()


def run(sitting: "Sitting", speed: float) -> None:
    """Until the person leaves."""
    from majorrl.viewing import screen

    window = pygame.display.set_mode(screen.SIZE, pygame.RESIZABLE)
    pygame.key.stop_text_input()  # or holding a letter offers its accents, on macOS
    period, clock, last = 1 / (TICK_RATE * speed), pygame.time.Clock(), time.monotonic()
    shown = None
    while sitting.phase != "closed":
        for event in (events := pygame.event.get()):
            _heed(sitting, event)
        if (now := time.monotonic()) - last >= period:
            last = max(last + period, now - period)  # a stall is not made up for in a rush
            sitting.tick()
        if events or sitting.phase == "fight" or screen.title(sitting) != shown:
            picture = screen.draw(sitting, early=max(0, 1 - (now - last) / period))
            _show(window, pygame.image.frombuffer(picture.tobytes(), screen.SIZE, "RGB"))
        if screen.title(sitting) != shown:
            pygame.display.set_caption(shown := screen.title(sitting))
        clock.tick(max(FRAME_RATE, 2 / period))


def _heed(sitting: "Sitting", event: pygame.event.Event) -> None:
    if event.type == pygame.QUIT:
        sitting.phase = "closed"
    elif event.type == pygame.KEYDOWN:
        sitting.press(pygame.key.name(event.key))
    elif event.type == pygame.KEYUP:
        sitting.keyboard.release(pygame.key.name(event.key))


def _show(window: pygame.Surface, image: pygame.Surface) -> None:
    place = image.get_rect().fit(window.get_rect())
    if place.size != image.get_size():
        image = pygame.transform.smoothscale(image, place.size)
    window.fill("black")
    window.blit(image, place)
    pygame.display.flip()
