import gc
import subprocess

import pytest
from commands import MAJORRL
from hypothesis import settings
from toys import Cues

from majorrl_envs.registry import TASKS

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # or each full collection searches every library that any test imports


def pytest_sessionfinish():
    gc.unfreeze()  # or Triton lists its objects as leaks


@pytest.fixture(autouse=True, scope="session")
def private_surroundings(tmp_path_factory):
    """No test touches the user's runs, tracking server or cluster."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MAJORRL_HOME", str(tmp_path_factory.mktemp("home")))
        for name in ("MLFLOW_TRACKING_URI", "RAY_ADDRESS", "FORCE_COLOR", "TTY_COMPATIBLE"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture
def toy(monkeypatch):
    monkeypatch.setitem(TASKS, "toy", Cues)
    return {"task": "toy", "envs": 8, "horizon": 16, "minibatches": 2, "tracking": False, "quiet": True}


@pytest.fixture
def spawn():
    """Starts commands in the background, and ends those that the test leaves running."""
    started = []

    def start(*words, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(
            subprocess.Popen([*MAJORRL, *map(str, words)], start_new_session=True, **pipes, **options)
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
