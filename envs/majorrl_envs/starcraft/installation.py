"""Finds the packages, the game and its maps, or says what is missing."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

from majorrl_envs.benchmark import require
from majorrl_envs.errors import InputError

# Without dependencies, as those would take protobuf below what Ray needs and put pygame over pygame-ce.
INSTALL = (
    "pip install --no-deps pysc2==4.0.0 s2clientprotocol absl-py portpicker websocket-client "
    "git+https://github.com/oxwhirl/smac.git git+https://github.com/oxwhirl/smacv2.git"
)
HELPERS = ("pysc2", "s2clientprotocol", "absl", "portpicker", "websocket")
USUAL_FOLDER, PROGRAM = (
    ("/Applications/StarCraft II", "SC2.app/Contents/MacOS/SC2")
    if sys.platform == "darwin"
    else ("~/StarCraftII", "SC2_x64")
)


def require_package(package: str) -> None:
    require(package, INSTALL)
    found = find_spec(package)
    folders = list((found and found.submodule_search_locations) or [])
    if not any(Path(folder, "env", "starcraft2").is_dir() for folder in folders):
        place = folders[0] if folders else found and found.origin
        raise InputError(
            f"The {package} at {place} is not the StarCraft Multi-Agent Challenge (PyPI's smac is an "
            f"unrelated optimiser). Remove it, then run: {INSTALL}"
        )
    for module in HELPERS:
        require(module, INSTALL)


def find_game(package: str, map_name: str) -> Path:
    """The game's folder, if it holds the game and this map."""
    folder = Path(os.environ.get("SC2PATH") or USUAL_FOLDER).expanduser().absolute()
    programs = list(folder.glob(f"Versions/Base*/{PROGRAM}"))
    if not programs:
        raise InputError(
            f"StarCraft II is not in {folder}, which has no Versions/Base*/{PROGRAM}. "
            "Install it (https://github.com/Blizzard/s2client-proto#downloads) and set SC2PATH to its folder."
        )
    if not os.access(newest := max(programs), os.X_OK):
        raise InputError(f"StarCraft II may not be run. Allow it with: chmod +x '{newest}'")
    if not (file := folder / "Maps" / "SMAC_Maps" / f"{map_name}.SC2Map").is_file():
        raise InputError(
            f"The map {file} is missing. Copy it from {package}/env/starcraft2/maps/SMAC_Maps "
            f"in https://github.com/oxwhirl/{package}."
        )
    return folder
