import json
import socket
import time
from contextlib import closing

import pytest

from majorrl.errors import InputError, RunError
from majorrl.runs import lease
from majorrl.runs.lease import Lease, is_held


def leave_lease(folder, host, seconds):
    (folder / "lease.json").write_text(
        json.dumps({"token": "x", "host": host, "expires": time.time() + seconds})
    )


def test_a_second_writer_is_refused_until_the_first_lets_go(tmp_path):
    with closing(Lease(tmp_path)):
        assert is_held(tmp_path)
        with pytest.raises(InputError, match="Another process"):
            Lease(tmp_path)
    assert not is_held(tmp_path)


@pytest.mark.parametrize(("host", "seconds"), [(socket.gethostname(), 30), ("elsewhere", -1)])
def test_a_dead_writer_here_or_an_expired_one_elsewhere_causes_no_wait(tmp_path, host, seconds):
    leave_lease(tmp_path, host, seconds)
    assert not is_held(tmp_path)
    with closing(Lease(tmp_path)) as ours:
        assert ours.is_ours()


def test_a_live_writer_elsewhere_is_named(tmp_path):
    leave_lease(tmp_path, "elsewhere", 30)
    assert is_held(tmp_path)
    with pytest.raises(InputError, match="elsewhere"):
        Lease(tmp_path)


def test_a_replaced_writer_may_not_write_and_leaves_the_new_lease_alone(tmp_path):
    with closing(Lease(tmp_path)) as ours:
        leave_lease(tmp_path, "elsewhere", 30)
        with pytest.raises(RunError, match="taken it over"):
            ours.check()
    assert is_held(tmp_path)


def test_a_living_writer_renews_its_lease(tmp_path, monkeypatch):
    monkeypatch.setattr(lease, "TERM_SECONDS", 0.06)
    with closing(Lease(tmp_path)):
        first = json.loads((tmp_path / "lease.json").read_text())["expires"]
        time.sleep(0.5)
        assert json.loads((tmp_path / "lease.json").read_text())["expires"] > first
