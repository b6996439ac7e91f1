"""Run folders on s3://, against moto's server on loopback."""

import json
import re
import shutil
import time
import uuid
from contextlib import closing
from pathlib import Path

import boto3
import pytest
from commands import rows, wait_until
from moto.server import ThreadedMotoServer
from solving import QUIET

import majorrl
from majorrl.runs import bucket_lease, lease
from majorrl.runs.bucket import Bucket
from majorrl.runs.bucket_lease import BucketLease
from majorrl.runs.folder import RunFolder

RUN = QUIET | {"task": "arena", "algo": "dqn", "envs": 4, "horizon": 8, "eval_episodes": 0}
RUN |= {"model.width": 8, "q.warmup": 32, "q.batch": 8, "q.every": 16, "checkpoint_seconds": 1}
RUN |= {"compile_after": None}


@pytest.fixture(scope="module")
def client():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL_S3", f"http://127.0.0.1:{server.get_host_and_port()[1]}")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("no_proxy", "127.0.0.1")
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            patch.setenv(name, "test")
        patch.delenv("AWS_PROFILE", raising=False)
        made = boto3.Session().client("s3", region_name="us-east-1")
        made.create_bucket(Bucket="runs")
        yield made
    server.stop()


@pytest.fixture
def url(client):
    return f"s3://runs/team a/{uuid.uuid4().hex}"


def expire(bucket, **changes):
    terms = json.loads(bucket.read("lease.json")[0])
    bucket.write("lease.json", json.dumps(terms | {"expires": 0} | changes).encode())


def test_killed_with_all_local_state_gone_it_ends_as_an_unbroken_run(url, spawn, tmp_path, monkeypatch):
    monkeypatch.setenv("MAJORRL_HOME", str(tmp_path / "home"))
    words = [f"{key}={json.dumps(value)}" for key, value in RUN.items() if key != "quiet"]
    process = spawn("train", *words, "--out", url)
    bucket = Bucket(url)
    wait_until(
        lambda: max(bucket.sizes("checkpoints/"), default="") >= "checkpoints/000000000128.json", pause=0.3
    )
    assert majorrl.status(url)["state"] == "running"
    with pytest.raises(majorrl.InputError, match="is writing to s3://runs/team a/"):
        majorrl.resume(url)
    process.kill()
    process.wait()
    shutil.rmtree(tmp_path / "home")

    steps = majorrl.status(url)["steps"] + 64
    assert majorrl.resume(url, steps=steps, quiet=True).path == url
    whole = majorrl.train(**RUN, steps=steps, out=tmp_path / "whole").path
    assert majorrl.status(url) | {"seconds": 0} == majorrl.status(whole) | {"seconds": 0}
    folder = RunFolder(url)
    assert [row["steps"] for row in rows(folder.metrics_file.parent)] == list(range(32, steps + 1, 32))
    manifests = [json.loads(path.read_text()) for path in folder.checkpoints.path.glob("*.json")]
    needed = {x for one in manifests for x in (*one["blobs"].values(), *(s["sha256"] for s in one["replay"]))}
    assert {Path(name).stem for name in Bucket(url).sizes("checkpoints/blobs/")} == needed
    majorrl.report(url, to=f"{url}-pages/report.html")
    assert b"<svg" in Bucket(f"{url}-pages").read("report.html")[0]
    assert majorrl.eval(url, episodes=2)["steps"] == steps


def test_a_local_run_that_was_uploaded_goes_on_and_damage_is_passed_over(url, caplog):
    bucket, local = Bucket(url), Path(__file__).parent / "format-3"
    for path in local.rglob("*.*"):
        bucket.write(path.relative_to(local).as_posix(), path.read_bytes())
    bucket.write("checkpoints/mine/notes.txt", b"not majorrl's")
    majorrl.resume(url, steps=96, quiet=True)
    bucket.write(f"checkpoints/blobs/{majorrl.status(url)['weights_sha256']}.safetensors", b"rot")
    assert majorrl.status(url)["steps"] == 64
    assert f"damaged checkpoint {url}/checkpoints/" in caplog.text
    majorrl.resume(url, quiet=True)
    assert majorrl.status(url)["steps"] == 96
    assert bucket.read("checkpoints/mine/notes.txt")


@pytest.mark.parametrize("requests", range(8))
def test_a_writer_that_sleeps_before_any_request_and_wakes_replaced_commits_nothing(url, requests):
    """It sleeps after the last check of its lease too, where only the server can stop it."""
    name, bucket, folder = "checkpoints/000000000064.json", Bucket(url), RunFolder(url)
    sleeper, countdown, successors = BucketLease(bucket), iter(range(requests, -9, -1)), []

    def sleep(**_):
        if next(countdown) == 0:
            expire(folder.copy.bucket)
            successors.append(folder.copy.claim())

    sleeper.closing.set()
    bucket.client.meta.events.register("before-call.s3", sleep)
    try:
        sleeper.commit(name, b"a manifest")
    except majorrl.RunError:
        assert successors
    had_time = not successors
    bucket.client.meta.events.unregister("before-call.s3", sleep)
    sleeper.close()
    assert had_time == (requests >= 6)
    assert ((bucket.read(name) or [b""])[0] == b"a manifest") == had_time
    for successor in successors:
        with closing(successor):
            successor.commit(name, b"its own")


def test_a_lease_from_another_machine_is_waited_out_unless_it_is_renewed(url, monkeypatch):
    for module in (lease, bucket_lease):
        monkeypatch.setattr(module, "TERM_SECONDS", 1.0)
    with monkeypatch.context() as patch:
        patch.setattr("socket.gethostname", lambda: "elsewhere")
        other = BucketLease(Bucket(url))
        terms = other._terms(0)
    other._terms = lambda seconds: terms | {"expires": time.time() + 60}
    other._renew()
    with pytest.raises(majorrl.InputError, match="on elsewhere is writing"):
        BucketLease(Bucket(url))
    other.closing.set()
    other.heartbeat.join()
    with closing(BucketLease(Bucket(url))), pytest.raises(majorrl.RunError, match="taken it over"):
        other.write("run.json", b"{}")


def test_bad_places_are_refused(url):
    Bucket(url).write("checkpoints/mine/model.pt", b"someone else's")
    for out, message in [
        ("s3://absent/run", "NoSuchBucket"),
        ("s3://", "s3://BUCKET/FOLDER"),
        ("gs://runs/run", "not a place for a run"),
        (url, "not a run, yet holds checkpoints"),
    ]:
        with pytest.raises(majorrl.InputError, match=re.escape(message)):
            majorrl.train(**RUN, out=out)
