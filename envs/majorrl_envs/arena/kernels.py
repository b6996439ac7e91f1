"""The compiled loops over a batch of matches."""

from typing import Any, NamedTuple

from majorrl_envs.arena import terms as t
from majorrl_envs.arena.fighters import is_legal
from majorrl_envs.arena.match import begin, is_over, result, reward, tick
from majorrl_envs.arena.records import Tables
from majorrl_envs.arena.scripted import choose
from majorrl_envs.arena.senses import observe
from majorrl_envs.jit import kernel


class Sights(NamedTuple):
    """Each array is [match, seat, ...], for the seats that agents have."""

    basic: Any
    buff: Any
    element: Any
    mask: Any


@kernel
def begin_matches(matches: Any, rows: Any, keys: Any, wanted: Any, styles: Any, tables: Tables) -> None:
    for at, row in enumerate(rows):
        begin(matches[row], keys[at], wanted[at], styles, tables)


@kernel
def first_illegal(matches: Any, actions: Any) -> tuple[int, int]:
    """The match and seat of an action that is none or is masked, or -1 for both."""
    for row in range(len(matches)):
        for seat in range(actions.shape[1]):
            action = actions[row, seat, 0]
            known = 0 <= action < t.ACTION_COUNT and action == int(action)
            if not (known and is_legal(matches[row].sides[seat].fighter, int(action))):
                return row, seat
    return -1, -1


@kernel
def play(
    matches: Any,
    rows: Any,
    actions: Any,
    repeat: int,
    weights: Any,
    tables: Tables,
    trees: tuple[Any, Any],
    rewards: Any,
    ended: Any,
) -> None:
    """With actions for one seat, the match's tree has the other."""
    (leaves, roots), seats = trees, actions.shape[1]
    for at, row in enumerate(rows):
        match = matches[row]
        for _ in range(repeat):
            second = (
                int(actions[at, 1, 0]) if seats == 2 else choose(match, 1, roots[match.style], leaves, tables)
            )
            tick(match, (int(actions[at, 0, 0]), second), tables)
            for seat in range(seats):
                rewards[at, seat] += reward(match, seat, weights, tables)
            if is_over(match):
                ended[at] = True
                break


@kernel
def look(matches: Any, rows: Any, tables: Tables, sights: Sights, results: Any) -> None:
    for row in rows:
        match = matches[row]
        for seat in range(sights.mask.shape[1]):
            observe(
                match,
                seat,
                sights.basic[row, seat],
                sights.buff[row, seat],
                sights.element[row, seat],
                tables,
            )
            results[row, seat] = result(match, seat, tables)
            for action in range(t.ACTION_COUNT):
                sights.mask[row, seat, action] = is_legal(match.sides[seat].fighter, action)


@kernel
def consult(
    matches: Any, rows: Any, seats: Any, style: int, tables: Tables, trees: tuple[Any, Any], actions: Any
) -> None:
    leaves, roots = trees
    for at, row in enumerate(rows):
        actions[at] = choose(matches[row], seats[at], roots[style], leaves, tables)
