"""A real Ray cluster of several nodes on this machine, until Ctrl-C: `python cluster/local.py --nodes 2`.

It listens on loopback, behind a token of its own, and contacts nobody. Each node is a process group with its
own temporary folder, and ends with this script.
"""

import argparse
import json
import os
import secrets
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

import psutil

LOOPBACK = "127.0.0.1"
STORE_BYTES = 500 << 20


class Node:
    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = subprocess.Popen(command, env=environment, start_new_session=True, **pipes)
        self.facts: dict[str, Any] = {}

    def wait_until_up(self) -> "Node":
        assert self.process.stdout
        line = next((line for line in self.process.stdout if line.startswith("{")), None)
        if line is None:
            raise RuntimeError("A node did not start.")
        self.facts = json.loads(line)
        return self

    def kill(self) -> None:
        """At a stroke, as when a machine loses power."""
        if self.process.poll() is None:
            _kill_family(psutil.Process(self.process.pid))
        self.process.communicate()


class LocalCluster(ExitStack):
    def __init__(self, head_cpus: int = 0, port: int = 8265, address: str = LOOPBACK) -> None:
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(dir="/tmp", prefix="ray")))
        token = self.folder / "token"
        token.write_text(secrets.token_hex(32))
        self.variables = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN_PATH": str(token)}
        self.nodes: list[Node] = []
        self.head = self._start(head_cpus, address, {"dashboard_port": port}).wait_until_up()
        self.variables["RAY_ADDRESS"] = f"http://{self.head.facts['dashboard']}"
        self.targets = self.folder / "0" / "prom_metrics_service_discovery.json"

    def add_node(
        self, cpus: int, address: str = LOOPBACK, within: Sequence[str] = (), **options: Any
    ) -> Node:
        """Returns at once. `within` is a command to run it under, and `options` are Ray's."""
        return self._start(cpus, address, options | {"gcs_address": self.head.facts["gcs"]}, within)

    def _start(self, cpus: int, address: str, options: dict[str, Any], within: Sequence[str] = ()) -> Node:
        options |= {
            "num_cpus": cpus,
            "node_ip_address": address,
            "temp_dir": f"{self.folder}/{len(self.nodes)}",
        }
        inherited = {key: x for key, x in os.environ.items() if key not in ("RAY_ADDRESS", "RAY_AUTH_TOKEN")}
        own = {key: x for key, x in self.variables.items() if key != "RAY_ADDRESS"} | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",  # for jobs' `majorrl`
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": f"http://{LOOPBACK}:9/",
            "no_grpc_proxy": f"{LOOPBACK},localhost",
        }
        if address == LOOPBACK:  # despite its name, this keeps Ray to loopback
            own["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        command = [*within, sys.executable, "-P", __file__, "--be", json.dumps(options)]
        self.nodes.append(node := Node(command, inherited | own))
        self.callback(node.kill)
        return node


def be_a_node(options: dict[str, Any]) -> None:
    """Until stdin closes. `ray start` would report on itself, and takes no further node on loopback."""
    from ray._private import node, parameter, utils

    start_api_server = node.Node.start_api_server

    def start_it_unasking(self: Any, **arguments: Any) -> None:
        """With this file in its home, the server does not ask cloud metadata services who hosts it."""
        Path(options["temp_dir"], "ray_bootstrap_config.yaml").write_text("{}")
        with patch.dict(os.environ, HOME=options["temp_dir"]):
            start_api_server(self, **arguments)

    is_head = "gcs_address" not in options
    head: dict[str, Any] = {
        "include_dashboard": True,
        "no_monitor": True,
        "_system_config": {"worker_niceness": 0},
    }
    defaults = {
        "object_store_memory": STORE_BYTES,
        "dashboard_agent_listen_port": 0,
        "num_gpus": None if is_head else 0,
    }
    settings = parameter.RayParams(**defaults, **options, **(head if is_head else {}))
    with patch.object(node.Node, "start_api_server", start_it_unasking):
        started = node.Node(settings, head=is_head)
    # As `ray start` does. Without it a job joins whichever Ray it finds first on this machine.
    utils.write_ray_address(started.gcs_address, options["temp_dir"])
    print(
        json.dumps({"id": started.node_id, "gcs": started.gcs_address, "dashboard": started.webui_url}),
        flush=True,
    )
    sys.stdin.read()
    _kill_family(psutil.Process())


def _kill_family(parent: psutil.Process) -> None:
    for process in (*parent.children(recursive=True), parent):
        with suppress(psutil.Error):
            process.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=2, help="besides the head, which takes no workers")
    parser.add_argument("--cpus", type=int, default=1, help="of each")
    parser.add_argument("--port", type=int, default=8265, help="of the dashboard")
    parser.add_argument("--be", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.be:
        be_a_node(json.loads(given.be))
        return
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), LocalCluster(port=given.port) as cluster:
        for node in [cluster.add_node(given.cpus) for _ in range(given.nodes)]:
            node.wait_until_up()
        words = " ".join(f"{key}={shlex.quote(value)}" for key, value in cluster.variables.items())
        print(f"The cluster is up. In another shell:\n  export {words}")
        print("The dashboard is at that address, and asks for the token in that file.")
        print(f"Prometheus needs the token too, and finds its targets in {cluster.targets}", flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    main()
