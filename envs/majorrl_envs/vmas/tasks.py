"""The scenarios and options of VMAS."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import ClassVar

from pydantic import ConfigDict, Field

from majorrl_envs.benchmark import Benchmark, require
from majorrl_envs.contract import BatchedEnv
from majorrl_envs.errors import unknown
from majorrl_envs.spec import Spec


class Vmas(Benchmark):
    """Any other option is a keyword argument of the scenario."""

    model_config = ConfigDict(extra="allow")

    summary: ClassVar[str] = "Robots in a plane, MPE's tasks among them. A scenario has options of its own."
    example: ClassVar[str] = "simple_spread"

    max_steps: int = Field(default=100, ge=1)
    continuous_actions: bool = True

    def spec(self) -> Spec:
        return _spec(self)

    def build(self, count: int) -> BatchedEnv:
        source = self.source()  # before the slow import, which a missing simulator would also fail
        from majorrl_envs.vmas.simulator import VmasSimulator

        return VmasSimulator(self, source, count)

    def build_drawn(self) -> BatchedEnv:
        source = self.source()
        from majorrl_envs.vmas.drawn import DrawnVmas

        return DrawnVmas(self, source)

    def source(self) -> Path:
        """The scenario's file."""
        require("vmas", "pip install '.[vmas]'")
        package = find_spec("vmas")
        assert package
        assert package.origin
        files = {file.stem: file for file in Path(package.origin).parent.glob("scenarios/**/[!_]*.py")}
        if self.scenario not in files:
            raise unknown("VMAS scenario", self.scenario, sorted(files))
        return files[self.scenario]


@cache
def _spec(task: Vmas) -> Spec:
    return task.build(1).spec
