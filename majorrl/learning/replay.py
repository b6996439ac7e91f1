"""The replay buffer: a ring of rows, each a view with the step that led to it."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped

from majorrl.config.schema import Config
from majorrl.learning.links import NONE, interleave, look_ahead, look_back
from majorrl.rollout.acting import unprefixed
from majorrl.rollout.trajectory import Trajectory, learned_reward
from majorrl.snapshot import Arrays

SEEN = "seen."  # prefixes the columns of observations
DRAWS = 20  # at most, to fill a sample

Serials = Int[np.ndarray, "row"]


class Views(NamedTuple):
    observations: Arrays  # with their frames stacked
    present: Bool[np.ndarray, "row agent"]
    acting: Bool[np.ndarray, "row agent"]
    mask: Bool[np.ndarray, "row agent option"]


class Steps(NamedTuple):
    """From `before`, the team took `actions` and earned `returns` on its way to `after`."""

    before: Views
    actions: Int[np.ndarray, "row agent slot"]
    returns: Float[np.ndarray, "row"]
    discounts: Float[np.ndarray, "row"]  # of the value after; zero past a true end
    after: Views


class Replay:
    """A row never changes once it is written, so a checkpoint need hold only those that are new.

    It has one frame, and names the row before it in its episode. An episode's first row holds no step.
    """

    def __init__(self, config: Config) -> None:
        self.config, self.capacity = config, config.q.replay
        self.columns: Arrays = {}
        self.following = np.empty(self.capacity, np.int64)
        self.first = self.end = 0  # the serial numbers that have been added, if not all are still held
        self.tails = np.full(config.envs, NONE)  # each environment's newest row

    @property
    def oldest(self) -> int:
        return max(self.first, self.end - self.capacity)

    def rows_of(self, trajectory: Trajectory) -> Arrays:
        """The rows that would come next: each environment's in turn, in order of time."""
        views, finals, ended = trajectory.views, trajectory.finals, trajectory.ended
        # At each time, a row for the step that arrives, and then one if an episode begins.
        kept = np.zeros((ended.shape[1], len(ended) + 1, 2), dtype=bool)
        kept[:, 1:, 0], kept[:, 1:, 1] = ~trajectory.void.T, ended.T
        numbers, earlier = trajectory.envs[0], _earlier(trajectory.envs[0])
        kept[:, 0, 1] = trajectory.restarted[0] | ((self.tails[numbers] == NONE) & (earlier == NONE))
        env, time, begins = kept.nonzero()
        step, arrives = (time - 1, env), begins == 0
        cut = arrives & trajectory.truncated[step]
        over = arrives & ended[step] & ~cut
        true_cuts = ~trajectory.void.T[trajectory.truncated.T]

        def column(seen: np.ndarray, final: np.ndarray) -> np.ndarray:
            own: np.ndarray = seen[time, env]
            own[cut], own[over] = final[true_cuts], 0
            return own

        rows = {name: column(getattr(views, name), getattr(finals, name)) for name in ("present", "acting")}
        rows["mask"] = column(views.action_mask, finals.action_mask)
        for name, part in views.observations.items():
            newest = np.s_[..., -(part.shape[-1] // self.config.frames) :]
            rows[SEEN + name] = column(part[newest], finals.observations[name][newest])
        # At a time limit, players who take turns all get a last view, and each would count the whole future.
        before, after = views.present[step].sum(1), rows["present"].sum(1)
        carries = np.where(cut & (after > before), before / np.maximum(after, 1), ~over)
        leads = np.diff(env, prepend=-1) > 0
        last_rows = self.end + kept.sum((1, 2)).cumsum() - 1
        tails = np.where(earlier == NONE, self.tails[numbers], last_rows[earlier])
        previous = np.where(leads, tails[env], self.end + np.arange(len(env)) - 1)
        return rows | {
            "env": numbers[env].astype(np.int32),
            "previous": np.where(arrives, previous, NONE),
            "actions": trajectory.actions[step].astype(np.int32),
            "rewards": learned_reward(trajectory, self.config)[step].astype(np.float32),
            "carries": carries.astype(np.float32),
        }

    def add(self, rows: Arrays, start: int | None = None) -> None:
        """`start` is the first row's serial number. After a gap, the rows before it are of no use."""
        if start is not None and start != self.end:
            self.first = self.end = start
        if not self.columns:  # untouched zeros take no memory
            self.columns = {
                name: np.zeros((self.capacity, *x.shape[1:]), x.dtype) for name, x in rows.items()
            }
        serials = self.end + np.arange(len(rows["env"]))
        self.end += len(serials)
        places = serials % self.capacity
        for name, column in rows.items():
            self.columns[name][places] = column
        self.following[places] = NONE
        linked = rows["previous"] >= self.oldest
        self.following[rows["previous"][linked] % self.capacity] = serials[linked]
        np.maximum.at(self.tails, rows["env"], serials)

    def draw(self, random: np.random.Generator, count: int, among: range | None = None) -> Serials:
        """Rows that hold a step with all its frames, each as likely. None only if there are hardly any."""
        start, stop = (among.start, among.stop) if among else (self.oldest, self.end)
        found = np.empty(0, np.int64)
        for _ in range(DRAWS):
            rows = random.integers(start, stop, count + count // 8)
            sources = self._of("previous", rows)
            rows, sources = rows[sources >= self.oldest], sources[sources >= self.oldest]
            # The rows after the source are newer, but a returning agent's frames there may not be.
            whole = (self._frames(sources) != NONE).all((0, 2))
            found = np.concatenate([found, rows[whole]])
            if len(found) >= count:
                break
        return np.resize(found, count if len(found) else 0)

    def steps(self, rows: Serials, length: int) -> Steps:
        """From the step in each row on, for `length` steps or as far as its episode has gone."""
        ends, (returns, discounts) = rows.copy(), np.empty((2, len(rows)), np.float32)
        rewards, carries = self.columns["rewards"], self.columns["carries"]
        look_ahead(self.following, rewards, carries, self.config.gamma, length, ends, returns, discounts)
        before, after = self.views(self._of("previous", rows)), self.views(ends)
        return Steps(before, self._of("actions", rows), returns, discounts, after)

    def views(self, rows: Serials) -> Views:
        frames = self._frames(rows)
        for frame in reversed(range(len(frames) - 1)):
            frames[frame] = np.where(frames[frame] == NONE, frames[frame + 1], frames[frame])
        places, agents = frames % self.capacity, np.arange(frames.shape[2])
        observations = {
            name: _stacked(part[places, agents]) for name, part in unprefixed(self.columns, SEEN).items()
        }
        return Views(observations, *(self._of(name, rows) for name in ("present", "acting", "mask")))

    def _frames(self, rows: Serials) -> Int[np.ndarray, "frame row agent"]:
        present = self.columns["present"]
        found = np.empty((self.config.frames, len(rows), present.shape[1]), np.int64)
        look_back(self.columns["previous"], present, self.oldest, rows, found)
        return found

    def _of(self, name: str, rows: Serials) -> np.ndarray:
        taken: np.ndarray = self.columns[name].take(rows % self.capacity, axis=0)
        return taken


def _earlier(numbers: Int[np.ndarray, "column"]) -> Int[np.ndarray, "column"]:
    """The last column before each that has the same environment, if any."""
    order, earlier = np.argsort(numbers, kind="stable"), np.full(len(numbers), NONE)
    earlier[order[1:]] = np.where(np.diff(numbers[order]) == 0, order[:-1], NONE)
    return earlier


def _stacked(frames: Shaped[np.ndarray, "frame *rest width"]) -> Shaped[np.ndarray, "*rest stacked"]:
    count, *rest, width = frames.shape
    if count == 1:
        return frames.reshape(*rest, width)
    stacked, cell = (
        np.empty((*rest, count * width), frames.dtype),
        np.dtype([("values", frames.dtype, (width,))]),
    )
    interleave(tuple(frames.reshape(count, -1).view(cell)), stacked.ravel().view(cell))
    return stacked
