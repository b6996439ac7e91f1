"""A task of any size that costs next to nothing to step, so that timings are of majorrl alone."""

import numpy as np

from majorrl_envs import Agent, Part, Spec, Transition, View

EPISODE, OPTIONS, KEPT = 50, 8, 3


class Crowd:
    """Each agent sees `size` numbers, or with `pixels` an image of that side. All is noise."""

    def __init__(self, count, agents=4, size=40, pixels=False, options=OPTIONS):
        part = Part((size, size, 3), "uint8") if pixels else Part((size,), "float32")
        self.spec = Spec(tuple(Agent(f"agent_{at}", (options,)) for at in range(agents)), {"seen": part})
        self.random, self.team = np.random.default_rng(0), (count, agents)
        self.sights = (255 * self.random.random((KEPT, *self.team, *part.shape))).astype(part.dtype)
        self.mask = self.random.random((*self.team, options)) < 0.5
        self.mask[..., 0] = True

    def reset(self, seeds, options=None):
        self.time = 0
        return self.view()

    def step(self, actions, repeat=1):
        self.time += 1
        ended = np.full(self.team[0], self.time % EPISODE == 0)
        rewards, view = self.random.random(self.team, np.float32), self.view()
        return Transition(view, rewards, np.zeros(self.team, bool), ended, ended, view if ended[0] else None)

    def view(self):
        everyone, state = np.ones(self.team, bool), np.zeros((self.team[0], 0), np.float32)
        return View({"seen": self.sights[self.time % KEPT]}, everyone, everyone, self.mask, state)

    def state_dict(self):
        return {}

    def close(self):
        pass
