"""A stand-in for StarCraft II that speaks its protocol. It tests our adapter, and says nothing of combat.

`install` lays out a game folder whose program runs this file. Each map is JSON: its units, the `damage` of
our attacks, and the `harm` done on each step to our first living unit.
"""

import base64
import hashlib
import json
import os
import socket
import sys
import time
from itertools import count
from pathlib import Path

MARINE, MARAUDER, MEDIVAC, ZEALOT, OWN = 48, 51, 54, 73, 2000  # our units have types of the map's own
MOVE, ATTACK = 16, 23
SIDE = 32
MAC = sys.platform == "darwin"
UNITS = {
    "3m": ([OWN] * 3, [MARINE] * 3),
    "MMM2": ([OWN] * 2 + [OWN + 1] * 7 + [OWN + 2], [MARAUDER] * 3 + [MARINE] * 8 + [MEDIVAC]),
    "6h_vs_8z": ([OWN] * 6, [ZEALOT] * 8),
    "27m_vs_30m": ([OWN] * 27, [MARINE] * 30),
    "32x32_flat": ([], []),
}


def install(folder, damage=0, harm=0):
    program = folder / "Versions/Base75689" / ("SC2.app/Contents/MacOS/SC2" if MAC else "SC2_x64")
    maps = folder / "Maps/SMAC_Maps"
    for parent in (program.parent, maps, folder / "faults"):
        parent.mkdir(parents=True, exist_ok=True)
    program.write_text(f'#!/bin/sh\nexec "{sys.executable}" "{__file__}" "$@"\n')
    program.chmod(0o755)
    for name, (allies, enemies) in UNITS.items():
        rules = {"allies": allies, "enemies": enemies, "damage": damage, "harm": harm}
        (maps / f"{name}.SC2Map").write_text(json.dumps(rules))


def arrange(folder, fault, request, number):
    """Have one game "crash" or "hang" at its `number`th request of this kind."""
    (folder / f"faults/{fault}-{request}-{number}").touch()


def launches(folder):
    """The process id, seed and difficulty of each game so far."""
    log = folder / "launches"
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


class Game:
    """A method for each request that has an effect or an answer."""

    def __init__(self, folder):
        self.folder, self.units, self.tags, self.orders = folder, {}, count(1), []

    def create_game(self, request, response):
        self.rules = json.loads(request.local_map.map_data)
        launch = {
            "pid": os.getpid(),
            "seed": request.random_seed,
            "level": request.player_setup[1].difficulty,
        }
        with (self.folder / "launches").open("a") as log:
            print(json.dumps(launch), file=log)
        # Some units come a step late, which makes the packages count the enemy twice.
        self.muster(self.rules["allies"][:1])
        self.late = bool(self.units)

    def game_info(self, request, response):
        ground = response.start_raw
        ground.map_size.x = ground.map_size.y = ground.playable_area.p1.x = ground.playable_area.p1.y = SIDE
        ground.pathing_grid.bits_per_pixel, ground.pathing_grid.data = 1, b"\xff" * (SIDE * SIDE // 8)
        ground.terrain_height.data = bytes(SIDE * SIDE)

    def data(self, request, response):
        for unit_id in range(20):  # SMACv2 takes the last nine for its own
            response.units.add(unit_id=unit_id)

    def debug(self, request, response):
        for command in request.debug:
            if command.HasField("create_unit"):
                new = command.create_unit
                self.spawn(new.owner, new.unit_type, new.pos.x, new.pos.y)
            else:
                self.units = {
                    tag: unit for tag, unit in self.units.items() if tag not in command.kill_unit.tag
                }

    def action(self, request, response):
        self.orders = [action.action_raw.unit_command for action in request.actions]

    def step(self, request, response):
        if request.count > 2:  # shorter steps belong to a reset
            self.fight()
        elif self.late or not self.units:  # as the maps' trigger does
            self.units, self.late = {}, False
            self.muster(self.rules["allies"])

    def observation(self, request, response):
        for tag, unit in self.units.items():
            response.observation.raw_data.units.add(tag=tag, **unit)

    def fight(self):
        for order in self.orders:
            if order.ability_id == MOVE:
                target = order.target_world_space_pos
                self.units[order.unit_tags[0]]["pos"] = {"x": target.x, "y": target.y}
            elif order.ability_id == ATTACK:
                self.units[order.target_unit_tag]["health"] -= self.rules["damage"]
        self.team(1)[0]["health"] -= self.rules["harm"]
        self.units = {tag: unit for tag, unit in self.units.items() if unit["health"] > 0}

    def team(self, owner):
        return [unit for unit in self.units.values() if unit["owner"] == owner]

    def muster(self, allies):
        for owner, types, x in ((1, allies, 14), (2, self.rules["enemies"], 18)):
            for index, unit_type in enumerate(types):
                self.spawn(owner, unit_type, x, 15 + index / 10)

    def spawn(self, owner, unit_type, x, y):
        health = 60 if unit_type == MARAUDER else 40
        unit = {"owner": owner, "unit_type": unit_type, "pos": {"x": x, "y": y}}
        self.units[next(self.tags)] = unit | {"health": health, "health_max": health}


def accept(port):
    """One websocket on loopback."""
    with socket.create_server(("127.0.0.1", port)) as listener:
        stream = listener.accept()[0].makefile("rwb")
    headers = dict(line.strip().partition(b": ")[::2] for line in iter(stream.readline, b"\r\n"))
    digest = hashlib.sha1(headers[b"Sec-WebSocket-Key"] + b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11").digest()
    stream.write(b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n")
    stream.write(b"Sec-WebSocket-Accept: " + base64.b64encode(digest) + b"\r\n\r\n")
    stream.flush()
    return stream


def receive(stream):
    """Whatever the kind of frame: pysc2 sends its protobuf as text."""
    if not (head := stream.read(2)):
        time.sleep(120)  # like the game, it stays when its client is gone
        sys.exit()
    size = head[1] & 127
    if size > 125:
        size = int.from_bytes(stream.read(2 if size == 126 else 8))
    mask = stream.read(4)
    return bytes(byte ^ mask[index % 4] for index, byte in enumerate(stream.read(size)))


def send(stream, message):
    size = len(message)
    stream.write(b"\x82" + (bytes([size]) if size < 126 else b"\x7e" + size.to_bytes(2)) + message)
    stream.flush()


def suffer(folder, request, number):
    for fault, effect in {"crash": lambda: os._exit(1), "hang": lambda: time.sleep(120)}.items():
        try:
            (folder / f"faults/{fault}-{request}-{number}").unlink()  # only one game succeeds
        except FileNotFoundError:
            continue
        effect()


def serve(options):
    from s2clientprotocol import sc2api_pb2 as api

    folder = Path(options["-dataDir"])
    stream, game, seen = accept(int(options["-port"])), Game(folder), {}
    while (kind := (request := api.Request.FromString(receive(stream))).WhichOneof("request")) != "quit":
        seen[kind] = seen.get(kind, 0) + 1
        suffer(folder, kind, seen[kind])
        status = {"ping": api.launched, "create_game": api.init_game}.get(kind, api.in_game)
        response = api.Response(id=request.id, status=status)
        if hasattr(game, kind):
            getattr(game, kind)(getattr(request, kind), getattr(response, kind))
        send(stream, response.SerializeToString())


if __name__ == "__main__":
    serve(dict(zip(sys.argv[1::2], sys.argv[2::2], strict=False)))
