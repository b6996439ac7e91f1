"""A new league's first members: its bots, and those that it takes over from another league."""

from dataclasses import replace

from majorrl.errors import InputError
from majorrl.league.league import League, Standing
from majorrl.league.members import Member, Role
from majorrl.league.stored import StoredLeague
from majorrl.league.task import LeagueTask, ids_of
from majorrl.plan import check_fit
from majorrl.runs.folder import RunFolder
from majorrl.runs.warm_start import check_alike
from majorrl.snapshot import Arrays
from majorrl_envs.spec import Spec

SHAPING = (
    "model.width",
    "model.images",
    "model.max_deviation",
    "league.method",
)  # the keys that stored weights depend on


def found(task: LeagueTask) -> tuple[League, dict[str, Arrays]]:
    """The league, and its members' weights by hash."""
    config, outline = task.config, task.known
    assert config.league
    roles: list[Role] = ["bot" for _ in config.league.bots or ()]
    roles += ["held-out" for _ in config.league.held_out]
    members = [
        Member(name, "scripted", role, outline.characters)
        for name, role in zip(task.bots, roles, strict=True)
    ]
    weights: dict[str, Arrays] = {}
    if config.league.source:
        source = StoredLeague(RunFolder(config.league.source))
        _check_fit(task, source)
        for member, as_stored in zip(source.members, source.league.members, strict=True):
            if as_stored.kind == "live" and as_stored.sha256 is None:  # it has not finished a round
                continue
            if member.kind == "scripted" and member.name in task.bots:
                continue
            if member.name in task.bots:
                raise InputError(f"The bot {member.name!r} has the name of a member. Rename its factory.")
            members.append(_taken_over(member, task, ids_of(source.spec)))
        weights = source.weights
        if not config.league.generations and not any(member.role == "generalist" for member in members):
            raise InputError(
                f"{config.league.source} has no generalist who can play this game, to specialise."
            )
    return League(config, Standing(outline.spec, outline.characters, members)), weights


def _taken_over(member: Member, task: LeagueTask, ids: tuple[tuple[str, ...], ...]) -> Member:
    if member.kind == "scripted":
        return replace(member, role="retired")
    characters = tuple(name for name in member.characters if name in task.known.characters)
    role = member.role if characters or not member.characters else "retired"
    own_ids = member.ids or ids
    return replace(
        member, kind="frozen", role=role, characters=characters, ids=None if own_ids == task.ids else own_ids
    )


def _check_fit(task: LeagueTask, source: StoredLeague) -> None:
    is_neupl = source.league.rules.method == "neupl"
    check_alike(source.config, task.config, (*SHAPING, *["league.population"] * is_neupl), source.location)

    def without_names(spec: Spec) -> Spec:
        return replace(
            spec, observations={key: replace(part, ids=()) for key, part in spec.observations.items()}
        )

    check_fit(without_names(task.spec()), without_names(source.spec), f"Against {source.location}")
