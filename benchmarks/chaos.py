"""A league job under seeded faults, which must end as an undisturbed one does. Needs Linux and root.

Each node has a network namespace and a temporary folder of its own, and sees neither the run folder nor the
job's. Run it in a network namespace, as it makes a bridge: `unshare --net python benchmarks/chaos.py`.
"""

import argparse
import json
import os
import random
import re
import runpy
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import psutil

import majorrl

CHECKOUT = Path(__file__).parents[1]
LocalCluster = runpy.run_path(str(CHECKOUT / "cluster/local.py"))["LocalCluster"]
NETWORK, NODES = "10.77.0", 2
FAULTS = {"worker": 8, "stopped": 5, "learner": 5, "manager": 4, "node": 4, "partition": 3, "job stop": 3}
CLASSES = {"worker": "RolloutWorker", "learner": "CentralLearner", "manager": "LeagueManager"}
LEAGUE = {"envs": 32, "horizon": 16, "minibatches": 1, "epochs": 1, "model.width": 16, "compile_after": None}
LEAGUE |= {"league.generations": 1000, "league.epsilon": -1, "league.round_steps": 40_000, "league.games": 32}
LEAGUE |= {
    "episode_limit": 50,
    "tracking": False,
    "eval_episodes": 0,
    "workers": NODES,
    "checkpoint_seconds": 2,
}


def shell(line: str) -> None:
    subprocess.run(line, shell=True, check=True)


class Site:
    def __init__(self, cluster, private: Path, lag: str) -> None:
        self.cluster, self.private, self.out, self.lag = cluster, private, private / "run", lag
        self.nodes, self.jobs = {}, 0

    def add_node(self) -> None:
        at = len(self.cluster.nodes) + 1
        hide = f"mount -t tmpfs none {self.private}; mount -t tmpfs none {self.cluster.folder}/0"
        ready = f"until ip link set in{at} up 2>/dev/null; do sleep 0.05; done; ip link set lo up"
        script = f'{hide}; {ready}; ip address add {NETWORK}.{at}/24 dev in{at}; exec "$@"'
        within = ["unshare", "--net", "--mount", "sh", "-c", script, "node"]
        node = self.cluster.add_node(1, f"{NETWORK}.{at}", within)
        while Path(f"/proc/{node.process.pid}/ns/net").samefile("/proc/self/ns/net"):
            time.sleep(0.01)
        shell(f"ip link add out{at} type veth peer name in{at} netns {node.process.pid}")
        shell(f"ip link set out{at} master switch up")
        self.nodes[at] = node.wait_until_up()

    def job(self, *words: object) -> str:
        command = [Path(sys.executable).with_name("ray"), "job", *map(str, words)]
        env = os.environ | self.cluster.variables
        return subprocess.run(
            command, env=env, cwd=CHECKOUT, check=True, capture_output=True, text=True
        ).stdout

    def submit(self, steps: int, *options: str) -> None:
        self.jobs += 1
        words = [f"{key}={json.dumps(value)}" for key, value in LEAGUE.items()]
        command = ["python", "-m", "majorrl", "league", "arena", *words, f"lag={self.lag}", f"steps={steps}"]
        options += (f"--submission-id=job{self.jobs}", "--runtime-env=cluster/runtime_env.yaml")
        self.job("submit", *options, "--", *command, "--out", self.out)

    def actors(self, kind: str, node=None) -> list[psutil.Process]:
        found = []
        for one in [node] if node else [self.cluster.head, *self.nodes.values()]:
            for child in psutil.Process(one.process.pid).children(recursive=True):
                with suppress(psutil.Error):
                    if re.match(f"ray::{kind}", "".join(child.cmdline())):
                        found.append(child)
        return found

    def iterations(self) -> int:
        file = self.out / "metrics.jsonl"
        return file.read_bytes().count(b"\n") if file.exists() else 0

    def goes_on(self) -> None:
        """Three iterations, as two may have been played before the fault."""
        target = self.iterations() + 3
        until(lambda: self.iterations() >= target)

    def settle(self) -> None:
        until(lambda: len(self.actors("RolloutWorker")) == NODES)
        time.sleep(6)  # for a new worker to take its share back
        self.goes_on()

    def inflict(self, fault: str, chance: random.Random) -> float:
        """Returns the seconds until the run was seen to go on."""
        began, at = time.monotonic(), chance.choice(sorted(self.nodes))
        if fault in CLASSES:
            chance.choice(self.actors(CLASSES[fault])).kill()
        elif fault == "stopped":
            chance.choice(self.actors(chance.choice([*CLASSES.values()]))).send_signal(signal.SIGSTOP)
        elif fault == "node":
            self.nodes[at].kill()
        elif fault == "partition":
            cut_off = self.actors("(RolloutWorker|CentralLearner)", self.nodes[at])
            shell(f"ip link set out{at} down")
        else:
            self.job("stop", f"job{self.jobs}")
            self.submit(10**9, "--no-wait")
        self.goes_on()
        seconds = time.monotonic() - began
        if fault == "partition":  # it returns, to find that it was replaced
            shell(f"ip link set out{at} up")
            until(lambda: not any(actor.is_running() for actor in cut_off))
            self.settle()
        if fault == "node":
            del self.nodes[at]
            self.add_node()
            self.settle()
        return seconds


def until(condition, seconds: float = 180) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.05)


def torment(site: Site, faults: list[str], chance: random.Random) -> None:
    seconds, members = defaultdict(list), {}
    site.submit(10**9, "--no-wait")
    site.goes_on()
    for fault in faults:
        time.sleep(chance.uniform(0, 2))
        seconds[fault].append(site.inflict(fault, chance))
        print(f"{fault}: went on after {seconds[fault][-1]:.1f} s", flush=True)
        now = {
            one["name"]: one["sha256"]
            for one in majorrl.status(site.out)["members"]
            if one["kind"] == "frozen"
        }
        assert members.items() <= now.items(), "a member was lost or changed"
        members = now
    site.job("stop", f"job{site.jobs}")
    for fault, times in seconds.items():
        print(f"{fault}: {len(times)} times, {min(times):.1f} to {max(times):.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--lag", default="1")
    parser.add_argument(
        "faults", nargs="*", default=[one for one, count in FAULTS.items() for _ in range(count)]
    )
    given = parser.parse_args()
    chance = random.Random(given.seed)
    shell(f"ip link set lo up; ip link add switch type bridge; ip address add {NETWORK}.1/24 dev switch")
    shell("ip link set switch up")
    with tempfile.TemporaryDirectory() as private, LocalCluster(address=f"{NETWORK}.1") as cluster:
        site = Site(cluster, Path(private), given.lag)
        for _ in range(NODES):
            site.add_node()
        try:
            torment(site, chance.sample(given.faults, len(given.faults)), chance)
        except BaseException:
            print(site.job("logs", f"job{site.jobs}")[-6000:])
            raise
        batch = LEAGUE["envs"] * LEAGUE["horizon"]
        steps = majorrl.status(site.out)["steps"] + 10 * batch
        site.submit(steps)
        found = majorrl.status(site.out)
        rows = [json.loads(line)["steps"] for line in (site.out / "metrics.jsonl").read_text().splitlines()]
        assert (found["state"], found["steps"], rows) == (
            "finished",
            steps,
            [*range(batch, steps + 1, batch)],
        )
        print(
            f"{len(given.faults)} faults, {steps:,} steps, {len(rows)} rows, {len(found['members'])} members."
        )
        if given.lag != "async":
            calm = Site(cluster, Path(private, "calm"), given.lag)
            calm.jobs = site.jobs
            calm.submit(steps)
            same = majorrl.status(calm.out) | {"seconds": 0} == found | {"seconds": 0}
            print(
                f"Weights, members and payoffs are {'those' if same else 'NOT those'} of an undisturbed run."
            )


if __name__ == "__main__":
    main()
