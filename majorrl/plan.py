"""A run's config together with the code that it names."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from os import PathLike
from typing import Any

from majorrl.config.resolve import merge, resolve
from majorrl.config.schema import MAPPO_LIKE, Config
from majorrl.errors import InputError
from majorrl.league.task import ANY_GAMES_BOTS, RESERVED_NAMES, LeagueTask
from majorrl.runs.bucket import absolute
from majorrl.snapshot import Arrays
from majorrl_envs.code import LIVE, Factory, is_reference
from majorrl_envs.errors import unknown
from majorrl_envs.registry import find, is_outside
from majorrl_envs.spec import Spec
from majorrl_envs.task import Task
from majorrl_envs.yaml_text import Settings

OUR_LOSSES = ("policy", "value", "major", "stand_in", "jem")


@dataclass(frozen=True)
class Plan:
    """All that a worker needs, on any machine."""

    config: Config
    task: Task
    source: Factory | None = None  # of the task, if it is the user's
    encoder: Factory | None = None
    losses: tuple[Factory, ...] = ()
    bots: Mapping[str, Sequence[str | Factory]] = field(default_factory=dict)  # a league's, by their key
    first_weights: Arrays | None = None  # of a new run that begins from another

    @property
    def spec(self) -> Spec:
        return self.task.spec()

    @property
    def has_own_networks(self) -> bool:
        return bool(self.encoder or self.losses)

    def fingerprint(self) -> dict[str, str]:
        """A hash of each of the user's source files."""
        given = (self.source, self.encoder, *self.losses, *chain(*self.bots.values()))
        factories = [factory for factory in given if isinstance(factory, Factory)]
        return {name: digest for factory in factories for name, digest in factory.fingerprint().items()}

    def callables(self) -> dict[str, Any]:
        """The settings that a stored config cannot bring back."""
        named = {"task": self.source, "encoder": self.encoder}
        live: dict[str, Any] = {key: one for key, one in named.items() if one and one.name.startswith(LIVE)}
        if any(loss.name.startswith(LIVE) for loss in self.losses):
            live["losses"] = self.losses
        for key, bots in self.bots.items():
            if any(isinstance(bot, Factory) and bot.name.startswith(LIVE) for bot in bots):
                live[f"league.{key}"] = bots
        return live


def assemble(*layers: Mapping[str, Any]) -> Plan:
    """From layers of settings, where callables may stand for references. Runs an outside task's factory."""
    given = merge(*layers)
    source, encoder, losses = task_source(given.get("task")), None, _losses(given.get("losses"))
    if source:
        given["task"] = source.name
    if given.get("encoder") is not None:
        encoder = _factory("encoder", given["encoder"])
        given["encoder"] = encoder.name
    given["losses"] = [loss.name for loss in losses]
    if isinstance(given.get("source"), str | PathLike):
        given["source"] = absolute(given["source"])

    if isinstance(given.get("league"), dict):
        return _league(given, source, encoder, losses)

    config = resolve(given)
    task = find(source or config.task, config.env)
    agents = len(task.spec().agents)
    if agents == 1 and "algo" not in given and is_outside(config.task):
        config = resolve(given, {"algo": "ppo"})
    if agents > 1 and config.algo == "ppo":
        raise InputError(f"ppo trains one agent, and this task has {agents}. Use --algo mappo.")
    if config.replays:
        _check_q_learning(config, task.spec())
    return Plan(
        config, task if config.method in MAPPO_LIKE else task.without_state(), source, encoder, losses
    )


def _check_q_learning(config: Config, spec: Spec) -> None:
    if spec.continuous:
        raise InputError(
            f"{config.algo} needs discrete actions, and {config.short_task} has continuous ones. "
            "Use --algo mat or --algo mappo."
        )
    for given in config.mvdan.inputs:
        if not given:
            raise InputError("mvdan.inputs: each view needs a part of the observation to read.")
        for name in _listed(given):
            if not spec.parts_under(name):
                raise unknown("part of the observation in mvdan.inputs:", name, spec.observations)


def _league(
    given: Settings, source: Factory | None, encoder: Factory | None, losses: tuple[Factory, ...]
) -> Plan:
    rules = given["league"] = dict(given["league"])
    if isinstance(rules.get("source"), str | PathLike):
        rules["source"] = absolute(rules["source"])
    bots = {
        key: [task_source(bot) or bot for bot in _listed(rules.pop(key, None))]
        for key in ("bots", "held_out")
    }
    config = resolve(given | {"league": rules or {"method": "generations"}})
    game = find(source or config.task, config.env)
    built_in = (*(outline := game.outline()).bots, *ANY_GAMES_BOTS)
    bots["bots"] = bots["bots"] or [bot for bot in outline.bots or ["random"] if bot not in bots["held_out"]]
    by_name: dict[str, Factory | None] = {}
    for bot in chain(*bots.values()):
        if not isinstance(bot, Factory) and bot not in built_in:
            raise unknown("bot", str(bot), [*built_in, "file.py:factory"])
        name, factory = (bot.label, bot) if isinstance(bot, Factory) else (bot, None)
        if name in by_name or (factory and name in (*built_in, *RESERVED_NAMES)):
            raise InputError(f"Two bots would be called {name!r}. Name each once, or rename your factory.")
        if factory and not _takes(call("bot", factory), 2):
            raise InputError(f"The bot {factory.name} must return a function of (observation, info).")
        by_name[name] = factory
    named = {f"league.{key}": [getattr(bot, "name", bot) for bot in own] for key, own in bots.items()}
    config = resolve(config.model_dump(), named, {"validation.episodes": 0})
    task = LeagueTask(game=game, config=config, encoder=encoder, bots=by_name, known=outline)
    if config.league and not (config.league.generations or outline.characters):
        raise InputError(
            f"league.generations=0 leaves nothing to train: {config.short_task} has no characters."
        )
    return Plan(config, task, source, encoder, losses, bots)


def task_source(task: Any) -> Factory | None:
    """None for a task that goes by a name."""
    is_code = callable(task) or isinstance(task, Factory)
    is_text = isinstance(task, str) and (is_reference(task) or task.startswith(LIVE) or task.endswith(".py"))
    return Factory.of(task) if is_code or is_text else None


def check_fit(spec: Spec, trained: Spec, when: str) -> None:
    """Bounds and the like may differ from those of training, but not the sizes."""

    def sizes(one: Spec) -> dict[str, Any]:
        agents = [(agent.name, agent.choices, agent.continuous) for agent in one.agents]
        return {"agents or their actions": agents, "observations": one.observations, "states": one.state_size}

    for what, size in sizes(spec).items():
        if size != sizes(trained)[what]:
            raise InputError(f"{when}, the {what} are not those that were trained.")


def call(role: str, factory: Factory, **arguments: Any) -> Any:
    """The user's factory, called with these arguments in order."""
    function = factory.load()
    if not _takes(function, len(arguments)):
        raise InputError(f"The {role} {factory.name} must take ({', '.join(arguments)}).")
    return function(*arguments.values())


def _takes(function: Any, count: int) -> bool:
    try:
        inspect.signature(function).bind(*range(count))
    except TypeError:
        return False
    return True


def _listed(given: Any) -> Sequence[Any]:
    return given if isinstance(given, list | tuple) else [] if given is None else [given]


def _losses(given: Any) -> tuple[Factory, ...]:
    losses = tuple(_factory("losses", source) for source in _listed(given))
    names = [*OUR_LOSSES, *(loss.label for loss in losses)]
    if taken := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f"Two losses would be logged as loss/{taken}. Rename your factory.")
    return losses


def _factory(key: str, source: Any) -> Factory:
    if factory := task_source(source):
        return factory
    raise InputError(f"{key}={source!r:.80}: name your code as file.py:factory or module:factory.")
