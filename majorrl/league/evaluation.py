"""Scores a league's member against others, or trains a fresh exploiter against it."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from majorrl.errors import InputError, no_exit
from majorrl.league.games import Booking, Games, draw_games, fixtures, playable
from majorrl.league.league import BATCH_GAMES
from majorrl.league.members import Member
from majorrl.league.population import Population
from majorrl.league.solvers import Row
from majorrl.league.stored import StoredLeague
from majorrl.league.task import BOTS, HELD_OUT
from majorrl.plan import Plan
from majorrl.runs.checkpoints import hash_of
from majorrl.runtime.local import LocalRuntime
from majorrl.scores import Episodes
from majorrl.seeds import Stream, generator
from majorrl.snapshot import Arrays

EXPLOITER = "(exploiter)"


@no_exit()
def evaluate_member(
    plan: Plan,
    stored: StoredLeague,
    episodes: int,
    seed: int,
    greedy: bool = False,
    member: str | None = None,
    against: str | None = None,
    exploit: int | None = None,
) -> dict[str, Any]:
    """With `exploit`, the scores are those of a best response to the member, trained for so many steps."""
    # Here nobody learns but an exploiter, and whoever is live plays with the learner's weights.
    still = [replace(one, kind="frozen") if one.kind == "live" else one for one in stored.members]
    population = Population(stored.population.characters, still)
    players, weights = stored.mixture(member), dict(stored.weights)
    names = [one.name for one in stored.members]
    result: dict[str, Any] = {"member": member or names[players.argmax()]}
    config = plan.config.model_copy(update={"seed": seed, "lag": 0, "lr_decay_steps": exploit})
    with ExitStack() as cleanup:
        runtime = LocalRuntime(replace(plan, config=config), cleanup)
        if exploit:
            opponents = np.append(players, 0)
            exploiter = population.add(Member(EXPLOITER, "live", "generalist", population.characters))
            trained = _train(runtime, population, opponents, weights, -(-exploit // config.batch))
            population.change(exploiter, sha256=hash_of(trained))
            players, weights[hash_of(trained)] = np.eye(len(opponents))[exploiter], trained
            result["exploiter_steps"] = -(-exploit // config.batch) * config.batch
        else:
            opponents = opponents_of(stored, against)
            runtime.start_playing(None, 0)
        random = generator(seed, Stream.EVALUATION_EPISODES)
        pairs = np.outer(players, opponents)
        # Each pair gets its share of the games, to within one.
        counts = np.diff(np.floor(pairs.cumsum() / pairs.sum() * episodes + 0.5), prepend=0).reshape(
            pairs.shape
        )
        wanted = {(a, b): int(counts[a, b]) for a, b in np.argwhere(counts).tolist()}
        games = fixtures(random, population.members, population.characters, wanted)
        games = runtime.duel(replace(_booking(population, weights, games), greedy=greedy))
    return result | _summary(games, population) | {"steps": stored.steps}


def opponents_of(stored: StoredLeague, against: str | None) -> Row:
    if against not in (None, BOTS, HELD_OUT):
        return stored.mixture(against)
    chosen = stored.population.where(lambda one: one.role == ("held-out" if against == HELD_OUT else "bot"))
    if not chosen.any():
        raise InputError("This league holds no bot out. Name some with league.held_out when you start one.")
    shares: np.ndarray = chosen / chosen.sum()
    return shares


def _train(
    runtime: LocalRuntime, population: Population, opponents: Row, weights: dict[str, Arrays], iterations: int
) -> Arrays:
    policy, player = runtime.start(None, 0)["policy"], len(population.members) - 1
    own = playable(population.members[player], population.characters)
    for iteration in range(iterations):
        random = generator(runtime.plan.config.seed, Stream.MATCHES, iteration)
        games = draw_games(random, player, own, population.with_characters(opponents), BATCH_GAMES)
        runtime.collect(
            policy, iteration, replace(_booking(population, weights, games), begins=iteration == 0)
        )
        policy = runtime.learn(iteration).state["policy"]
    return policy


def _booking(population: Population, weights: dict[str, Arrays], games: Games) -> Booking:
    return Booking(
        tuple(population.members), {key: partial(dict, own) for key, own in weights.items()}, games
    )


def _summary(games: Games, population: Population) -> dict[str, Any]:
    names = {"character": population.characters, "opponent": tuple(one.name for one in population.members)}
    groups = {"character": games["characters"][:, 0], "opponent": games["members"][:, 1]}
    groups = {key: ids for key, ids in groups.items() if names[key]}
    played = Episodes(games["reward"], 1.0 * (games["result"] > 0), groups=groups)
    return {
        "episodes": len(games),
        "return": played.mean,
        "return_ci95": played.half_width,
        **played.win_rate,
        "draw_rate": float(np.mean(games["result"] == 0)),
        **played.win_rates_by(names),
    }
