"""A task that the user's own code, or Gymnasium's registry, builds."""

from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import InstanceOf, PrivateAttr

from majorrl_envs.adapters.arguments import COUNT, Call
from majorrl_envs.adapters.batched import Copying, DrawnCopying, try_out
from majorrl_envs.adapters.gym import GymFactory
from majorrl_envs.code import Factory
from majorrl_envs.contract import RGB_ARRAY, BatchedEnv, Drawable
from majorrl_envs.errors import InputError
from majorrl_envs.game import Game, Outline
from majorrl_envs.spec import Spec
from majorrl_envs.task import Task

if TYPE_CHECKING:
    from majorrl_envs.adapters.libraries import Shim


@dataclass(frozen=True)
class Findings:
    """What one look at the environment told."""

    spec: Spec
    stateless_spec: Spec
    batched: bool  # it meets the contract itself, and runs without an adapter
    state_note: str | None = None


class OutsideTask(Task):
    """Imports nothing until it is asked for its spec. The findings then travel with its pickle."""

    summary: ClassVar[str] = "An environment of your own."

    factory: InstanceOf[Factory] | InstanceOf[GymFactory]
    options: dict[str, Any]
    with_state: bool = True
    _findings: Findings | None = PrivateAttr(default=None)
    _outline: Outline | None = PrivateAttr(default=None)

    @property
    def light_copies(self) -> bool:
        return False

    def spec(self) -> Spec:
        return self.findings().spec if self.with_state else self.findings().stateless_spec

    def without_state(self) -> Self:
        return self.model_copy(update={"with_state": False})

    def findings(self) -> Findings:
        if self._findings is None:
            self._findings = self._look()
        return self._findings

    def build(self, count: int) -> BatchedEnv:
        from majorrl_envs.adapters.batch import Adapter  # Gymnasium is slow to import

        if not self.findings().batched:
            return Adapter(self.shims(count), self.spec())
        made = self._batched(count)
        return Copying(made.build(count) if isinstance(made, Task) else made, count)

    def build_drawn(self) -> BatchedEnv:
        from majorrl_envs.adapters.drawn import DrawnAdapter

        if not self.findings().batched:
            return DrawnAdapter(self._drawn_shim(), self.spec(), self.factory.name)
        made = self._batched(1)
        env = made.build_drawn() if isinstance(made, Task) else made
        return DrawnCopying(env) if isinstance(env, Drawable) else Copying(env, 1)

    def outline(self) -> Outline:
        from majorrl_envs.adapters.match import outline_of

        if self._outline is None:
            with closing(self.shims(1, is_game=True)[0]) as shim:
                self._outline = outline_of(shim, self.factory.name)
        return self._outline

    def build_game(self, count: int) -> Game:
        from majorrl_envs.adapters.match import OutsideGame

        return OutsideGame(self.shims(count, is_game=True), self.outline())

    def build_drawn_game(self) -> Game:
        from majorrl_envs.adapters.drawn import DrawnGame

        return DrawnGame(self._drawn_shim(is_game=True), self.outline(), self.factory.name)

    def shims(self, count: int, is_game: bool = False) -> list["Shim"]:
        """Separate copies of an environment that is not batched."""
        from majorrl_envs.adapters.libraries import wrap

        call, name = self._call(), self.factory.name
        with ExitStack() as on_failure:
            shims: dict[int, Shim] = {}
            for _ in range(count):
                shim = wrap(call(), name, is_game)
                if shims.setdefault(id(shim.core), shim) is not shim:
                    raise InputError(f"{name} must build a new environment on each call.")
                on_failure.callback(shim.close)
            on_failure.pop_all()
        return list(shims.values())

    def _drawn_shim(self, is_game: bool = False) -> "Shim":
        from majorrl_envs.adapters.libraries import wrap

        return wrap(self._call().offering("render_mode", RGB_ARRAY), self.factory.name, is_game)

    def _batched(self, count: int) -> Any:
        made = self._make(count)
        return made.without_state() if isinstance(made, Task) and not self.with_state else made

    def _call(self) -> Call:
        return Call(self.factory.load(), self.options, self.factory.name)

    def _make(self, count: int | None = None) -> Any:
        """A Task, a batch of `count`, or one environment. With no count, the factory's default holds."""
        source: Any = self.factory.load()
        if isinstance(source, type) and issubclass(source, Task):
            return source.with_options(self.options)
        call = self._call()
        if call.takes_count and COUNT not in self.options and (count or call.lacks(COUNT)):
            return call(count=count or 1)
        return call()

    def _look(self) -> Findings:
        from majorrl_envs.adapters.libraries import wrap
        from majorrl_envs.adapters.probe import Probe

        made = self._make()
        if isinstance(made, Task):
            try_out(made.build(1), made.spec())
            return Findings(made.spec(), made.without_state().spec(), batched=True)
        call = self._call()
        if isinstance(getattr(made, "spec", None), Spec):
            if not call.takes_count or COUNT in self.options:
                raise InputError(
                    f"{self.factory.name} is batched, so its first parameter must be `count`, "
                    "which `envs` sets and no option may."
                )
            if not call.lacks(COUNT):  # the batch has its default size
                made.close()
                made = self._make(1)
            try_out(made, made.spec)
            return Findings(made.spec, made.spec, batched=True)
        with closing(wrap(made, self.factory.name)) as shim:
            if call.takes_count:
                call.require(COUNT)
            probe = Probe(shim)
            spec = probe.spec(self.with_state)
        return Findings(spec, replace(spec, state_size=0), batched=False, state_note=probe.state_note)
