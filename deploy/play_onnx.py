"""Plays an exported policy with onnxruntime and NumPy alone. Copy `Player` into your own program.

    majorrl export RUN --to cartpole.onnx
    python deploy/play_onnx.py cartpole.onnx CartPole-v1

Only the example at the end needs Gymnasium, for something to play in. docs/export.md describes the file.
"""

import json
import sys
from functools import reduce
from operator import getitem

import numpy as np
import onnxruntime


class Player:
    """One team, or one seat of a game. Observations and actions are dicts by agent, as in PettingZoo."""

    def __init__(self, file):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(file, options)
        self.facts = json.loads(self.session.get_modelmeta().custom_metadata_map["majorrl"])
        self.agents = {agent["name"]: (place, agent) for place, agent in enumerate(self.facts["agents"])}
        self.random = np.random.default_rng()
        self.reset()

    def reset(self, seed=None, characters=None):
        """Call as each episode begins. `characters` is for a league's game that does not show them itself."""
        self.random = self.random if seed is None else np.random.default_rng(seed)
        layout = self.facts["inputs"].items()
        self.inputs = {name: np.zeros((1, *x["shape"]), x["dtype"]) for name, x in layout}
        self.characters, self.seen, self.held, self.ticks_left = characters, set(), {}, 0

    def act(self, observations, greedy=False, infos=None):
        """Call on every tick, with those who are to act."""
        if self.facts["seated"] and len(observations) > 1:
            raise ValueError("This policy plays one seat. Make a Player for each.")
        masks = {name: mask_in(seen, (infos or {}).get(name)) for name, seen in observations.items()}
        if not (self.ticks_left and self.held.keys() == masks.keys() and self.may_hold(masks)):
            self.held, self.ticks_left = self.decide(observations, masks, greedy), self.facts["action_repeat"]
        self.ticks_left -= 1
        return {name: native(self.agents[str(name)][1]["action"], own) for name, own in self.held.items()}

    def decide(self, observations, masks, greedy):
        inputs, rows = self.inputs, {}
        count, parameters = inputs["noise"].shape[1:]
        present, legal = np.zeros((1, count), bool), np.ones((1, count, sum(self.facts["choices"])), bool)
        for name, observation in observations.items():
            place, agent = self.agents[str(name)]
            rows[name] = row = 0 if self.facts["seated"] else place
            present[0, row] = True
            if masks[name] is not None:
                legal[0, row, agent["options"]] = masks[name]
            for leaf in agent["observation"]:
                self.push(inputs[leaf["input"]][0, row], read(leaf, observation), row in self.seen)
            self.seen.add(row)
            if self.facts["member"] and "observation.seat" in inputs:
                self.sit(place)

        gumbel = self.random.gumbel(size=legal.shape)
        normal = self.random.standard_normal((1, count, parameters - legal.shape[2]))
        noise = np.concatenate([gumbel, normal], axis=2, dtype=np.float32) * (not greedy)
        given = inputs | {"present": present, "acting": present, "action_mask": legal, "noise": noise}
        results = self.session.run(list(self.facts["outputs"]), {name: given[name] for name in inputs})
        outputs = dict(zip(self.facts["outputs"], results, strict=True))
        if "memory" in inputs:
            inputs["memory"] = outputs["next_memory"]
        return {name: {key: x[0, row] for key, x in outputs.items()} for name, row in rows.items()}

    def push(self, stack, frame, has_past):
        """Frames lie along the last axis, oldest first, each padded with zeros to the team's largest."""
        padded = np.zeros((*stack.shape[:-1], stack.shape[-1] // self.facts["frames"]), stack.dtype)
        frame = frame if frame.ndim == padded.ndim else frame.ravel()
        padded[tuple(map(slice, frame.shape))] = frame
        past = [stack[..., padded.shape[-1] :]] if has_past else [padded] * (self.facts["frames"] - 1)
        stack[...] = np.concatenate([*past, padded], axis=-1)

    def sit(self, seat):
        self.inputs["observation.seat"][0, 0] = np.eye(2)[seat]
        if "observation.element" in self.inputs:
            (names,) = self.facts["ids"]["observation.element"]
            pair = self.characters[seat], self.characters[1 - seat]
            self.inputs["observation.element"][0, 0, :, 0] = [names.index(name) for name in pair]

    def may_hold(self, masks):
        """An action is held for `action_repeat` ticks, unless it has been masked since."""
        starts = np.cumsum([0, *self.facts["choices"]])
        for name, mask in masks.items():
            if mask is not None:
                agent = self.agents[str(name)][1]
                taken = self.held[name]["discrete_actions"][: len(agent["firsts"])] - agent["firsts"]
                if not np.isin(starts[: len(taken)] + taken, np.compress(mask, agent["options"])).all():
                    return False
        return True


def mask_in(observation, info):
    """A flat one: each choice's options, end to end."""
    holders = [holder for holder in (observation, info) if isinstance(holder, dict)]
    return next((holder["action_mask"] for holder in holders if "action_mask" in holder), None)


def read(leaf, observation):
    """One array of an agent's observation, as the network takes it."""
    is_nested = isinstance(observation, dict | tuple | list)
    array = np.asarray(reduce(getitem, leaf["path"], observation) if is_nested else observation)
    if codes := leaf.get("one_hot"):
        columns = zip(array.ravel(), codes["first"], codes["options"], strict=True)
        array = np.concatenate([np.arange(first, first + size) == value for value, first, size in columns])
    if bounds := leaf.get("to_bytes"):
        low, high = (np.resize(np.float32(bounds[key]), array.shape) for key in ("low", "high"))
        array = np.rint((array - low) * (255 / np.where(high > low, high - low, 1))).clip(0, 255)
    return (array.transpose(1, 2, 0) if leaf.get("channels_first") else array).reshape(leaf["shape"])


def native(action, outputs):
    """An agent's action in its own space. The file has already put it in that space's units."""
    if "items" in action:
        items = {key: native(item, outputs) for key, item in action["items"]}
        return items if action["kind"] == "Dict" else tuple(items.values())
    array = outputs[action["output"]][slice(*action["columns"])].reshape(action["shape"])
    return int(array) if action["kind"] == "Discrete" else array.astype(action["dtype"])


if __name__ == "__main__":
    import gymnasium

    if len(sys.argv) != 3:
        sys.exit("Usage: python play_onnx.py FILE.onnx GYMNASIUM_ID")
    player, env = Player(sys.argv[1]), gymnasium.make(sys.argv[2])
    (name,) = player.agents
    for episode in range(5):
        player.reset()
        (observation, info), total, over = env.reset(seed=episode), 0.0, False
        while not over:
            action = player.act({name: observation}, greedy=True, infos={name: info})[name]
            observation, reward, terminated, truncated, info = env.step(action)
            total, over = total + reward, terminated or truncated
        print(f"episode {episode}: return {total:g}")
