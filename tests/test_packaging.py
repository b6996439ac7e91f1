import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from commands import QUIET, SMALL, majorrl, rows

CHECKOUT = Path(__file__).parents[1]
PACKAGES = {"majorrl": ".", "majorrl_envs": "envs", "majorrl_policies": "policies"}


def test_the_wheel_is_whole_and_trains_beside_a_users_own_envs_folder(tmp_path):
    source, site, work = tmp_path / "source", tmp_path / "site", tmp_path / "work"
    shutil.copytree(
        CHECKOUT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build")
    )
    build = f"from setuptools import build_meta; print(build_meta.build_wheel({str(tmp_path)!r}))"
    wheel = subprocess.check_output([sys.executable, "-c", build], cwd=source, text=True).splitlines()[-1]
    zipfile.ZipFile(tmp_path / wheel).extractall(site)
    for package, parent in PACKAGES.items():
        written, shipped = (
            {path.relative_to(root) for path in (root / package).rglob("*") if path.is_file()}
            for root in (source / parent, site)
        )
        assert shipped == written

    for name in ("envs", "policies"):
        (work / name).mkdir(parents=True)
        (work / name / "__init__.py").write_text("raise ImportError('this one belongs to the user')")
    env = os.environ | {"PYTHONPATH": str(site), "PYTHONDONTWRITEBYTECODE": ""}
    majorrl("train", *SMALL, *QUIET, "--steps=48", "--workers=1", "--out=run", cwd=work, env=env)
    assert rows(work / "run")[-1]["steps"] == 48
    assert list((site / "majorrl_policies").rglob("*.pyc")), "the actors did not import the wheel's code"
