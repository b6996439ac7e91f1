"""The files in cluster/ and deploy/, against their own tools and schemas. No cluster is started."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
from importlib.util import find_spec
from pathlib import Path

import jsonschema
import kubernetes_validate
import pytest
from commands import wait_until
from ruamel.yaml import YAML

from majorrl.config.resolve import resolve
from majorrl.config.text import parse_words

ROOT = Path(__file__).parents[1]
RAY_JOBS = sorted(ROOT.glob("deploy/rayjob-*.yaml"))
KUBERNETES = "1.33"


def read(path):
    return YAML(typ="safe").load(Path(path))


def tool(name, *words):
    if not shutil.which(name):
        pytest.skip(f"needs {name}")
    done = subprocess.run([name, *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("name", ["aws", "on-premises"])
def test_launcher_files_fit_rays_schema_and_keep_the_token(name):
    schema = Path(find_spec("ray").origin).with_name("autoscaler") / "ray-schema.json"
    jsonschema.validate(config := read(ROOT / f"cluster/{name}.yaml"), json.loads(schema.read_text()))
    for role in ("head", "worker"):
        assert "RAY_AUTH_MODE=token ray start" in config[f"{role}_start_ray_commands"][-1]


def test_on_aws_only_the_rollout_workers_are_on_spot():
    for name, kind in read(ROOT / "cluster/aws.yaml")["available_node_types"].items():
        is_spot = "InstanceMarketOptions" in kind["node_config"]
        assert is_spot == (name == "workers") == ("labels" in kind) == (kind["resources"].get("CPU") != 0)


@pytest.mark.parametrize("path", RAY_JOBS, ids=lambda path: path.name)
def test_a_ray_job_has_valid_pods_and_a_command_that_resumes(path):
    job = read(path)["spec"]
    cluster = job["rayClusterSpec"]
    for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"]):
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "ray"}, **group["template"]}
        kubernetes_validate.validate(pod, KUBERNETES, strict=True)
    assert (cluster["authOptions"]["mode"], job["backoffLimit"] > 0) == ("token", True)
    _, command, task, *words, option, out = shlex.split(job["entrypoint"])
    assert (option, out[:5]) == ("--out", "s3://")
    resolve({"task": task}, parse_words(words), {"league.games": 2} if command == "league" else {})


@pytest.mark.skipif("RAYJOB_CRD" not in os.environ, reason="needs the path of KubeRay's ray.io_rayjobs.yaml")
def test_ray_jobs_fit_kuberays_definition():
    def closed(schema):
        """Kubernetes drops the keys that it does not know."""
        if not isinstance(schema, dict):
            return schema
        is_record = schema.get("type") == "object" and "properties" in schema
        return {
            **({"additionalProperties": False} if is_record else {}),
            **{key: closed(value) for key, value in schema.items()},
        }

    versions = {one["name"]: one for one in read(os.environ["RAYJOB_CRD"])["spec"]["versions"]}
    for path in RAY_JOBS:
        jsonschema.validate(read(path), closed(versions["v1"]["schema"]["openAPIV3Schema"]))


def test_the_image_has_all_that_the_package_is_built_from():
    lines = re.findall(r"^COPY (.*) \S+$", (ROOT / "deploy/Dockerfile").read_text(), re.MULTILINE)
    copied, metadata = " ".join(lines).split(), (ROOT / "setup.cfg").read_text()
    assert all((ROOT / name).exists() for name in copied)
    needed = re.findall(r"^    majorrl\w* = (\w+)", metadata, re.MULTILINE) + re.findall(
        r"file: (.*)", metadata
    )
    assert len(set(needed)) == 4
    assert {*needed, "setup.cfg", "pyproject.toml"} <= set(copied)


def test_prometheus_takes_its_config_and_every_query_of_the_dashboard(tmp_path):
    tool("promtool", "check", "config", "--syntax-only", ROOT / "cluster/prometheus.yaml")
    panels = json.loads((ROOT / "cluster/grafana.json").read_text())["panels"]
    rules = [{"record": "query", "expr": target["expr"]} for panel in panels for target in panel["targets"]]
    (tmp_path / "rules.json").write_text(json.dumps({"groups": [{"name": "all", "rules": rules}]}))
    tool("promtool", "check", "rules", "--lint=none", tmp_path / "rules.json")


def test_the_batch_script_is_sound_shell():
    tool("shellcheck", ROOT / "cluster/slurm.sbatch")


def test_the_batch_script_lets_the_run_save_and_then_requeues(tmp_path):
    """With stand-ins for SLURM's commands, which note how they were called."""
    calls = tmp_path / "calls"
    note = f'echo "$(basename "$0") $*" >> {shlex.quote(str(calls))}'
    bodies = dict.fromkeys(("srun", "ray"), note) | {
        "scontrol": f"{note}; echo first; echo second",
        "python": "",
    }
    bodies["majorrl"] = f"trap 'set -- saved; {note}; exit 143' TERM; {note}; while sleep 0.05; do :; done"
    for name, body in bodies.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    slurm = {"SLURM_JOB_ID": "7", "SLURM_JOB_NODELIST": "first,second", "SLURM_JOB_NUM_NODES": "2"}
    command = ["bash", ROOT / "cluster/slurm.sbatch", "train", "arena"]
    env = slurm | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    assert subprocess.run(command, env=env, capture_output=True).returncode == 2
    with subprocess.Popen([*command, "--out", "a run"], env=env, stdout=subprocess.DEVNULL) as script:
        wait_until(lambda: calls.exists() and "majorrl train arena --out a run" in calls.read_text(), 20)
        script.send_signal(signal.SIGUSR1)
    assert "ray start --block --address=first:20007" in calls.read_text()
    assert calls.read_text().splitlines()[-2:] == ["majorrl saved", "scontrol requeue 7"]
