"""Every setting, with its one default."""

from pathlib import PurePath
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator, model_validator

Algorithm = Literal[
    "mat+major", "mat", "mat-dec", "mappo", "mappo+major", "happo", "happo+major", "ppo", "mvdan", "dqn"
]
Preset = Literal["fast", "paper"]
Solver = Literal["uniform", "latest", "nash", "prioritised"]

# The settings that may differ when a run goes on.
CHANGEABLE = frozenset({"steps", "workers", "device", "tracking", "hang_seconds", "compile_after"})
# The methods that are built as MAPPO is: a central critic, and one ratio for an agent's whole action.
MAPPO_LIKE = ("mappo", "happo", "ppo")
Q_LEARNING = ("mvdan", "dqn")
FINAL_LR_SHARE = 0.05


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _truth_is_no_number(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, bool) and cls.model_fields[str(info.field_name)].annotation is not bool:
            raise ValueError("true and false are not values of this key")
        return value


class ModelConfig(Section):
    width: int = Field(64, ge=2, le=2048, description="Width of every token and hidden layer")
    blocks: int = Field(
        1, ge=1, le=16, description="Blocks in MAT's encoder and decoder; layers in an MLP, less one"
    )
    heads: int = Field(1, ge=1, description="Attention heads")
    attention_gain: float = Field(0.01, gt=0, description="Scale of attention's initial weights")
    identity: float = Field(1.0, ge=0, description="Height of the one-hot that tells each agent who it is")
    images: Literal["cnn", "tiles", "thumbnail"] = Field("cnn", description="The encoder of images")
    max_deviation: float = Field(0.5, gt=0, description="Bound on the noise of continuous actions")
    gru: bool = Field(False, description="Whether MAPPO, HAPPO and PPO remember, through a GRU")
    chunk: int = Field(10, ge=1, description="Steps through which the GRU's gradient flows")


class MajorConfig(Section):
    horizon: int = Field(1, ge=1, description="K, the steps predicted ahead")
    every: int = Field(1, ge=1, description="H: the loss joins one update in this many")
    weight: float = Field(1.0, ge=0, description="Lambda, the loss's weight")
    tau: float = Field(0.05, ge=0, le=1, description="How far the targets move at each update")
    batch: int = Field(128, ge=1, description="Windows in an update, if the rollout has so many")
    centre: bool = Field(False, description="Whether targets lose each agent's mean, against collapse")
    hidden: int = Field(512, ge=1, le=16384, description="Hidden units of the projector and the predictor")


class QConfig(Section):
    replay: int = Field(200_000, ge=1, description="Rows in the replay: one a step, and one an episode")
    warmup: int = Field(2_000, ge=0, description="Steps of random play before the first update")
    batch: int = Field(128, ge=1, le=1_000_000, description="Steps replayed in an update")
    every: float = Field(16.0, ge=0.01, description="Steps played for each update, over all workers")
    target_every: int = Field(100, ge=1, description="Updates between copies to the target network")
    n_step: int = Field(3, ge=1, le=1000, description="Rewards in a target, before its bootstrap")
    double: bool = Field(
        True, description="Whether the online network chooses the action that a target values"
    )
    dueling: bool = Field(True, description="Whether a view adds each option's gain to a shared value")
    scale_values: bool = Field(True, description="Whether values are learned in units of the targets' size")
    epsilon: float = Field(0.02, ge=0, le=1, description="The chance of a random choice, once it has fallen")
    epsilon_steps: int = Field(40_000, ge=1, description="Steps after the warm-up over which it falls from 1")
    persist: bool = Field(
        True, description="Whether random choices last for spells, until epsilon has fallen"
    )
    eval_epsilon: float = Field(0.001, ge=0, lt=1, description="That chance in evaluation, unless greedy")

    def updates_by(self, steps: int) -> int:
        return int(max(0, steps - self.warmup) / self.every)

    def persists_at(self, steps: int) -> bool:
        return self.persist and steps < self.warmup + self.epsilon_steps

    def epsilon_at(self, steps: int) -> float:
        return 1 - (1 - self.epsilon) * min(1, max(0, steps - self.warmup) / self.epsilon_steps)


class MvdanConfig(Section):
    views: int = Field(2, ge=1, le=64, description="Q-networks on the whole observation")
    inputs: list[str | list[str]] = Field(
        [], description="Instead, a view for each of these parts or lists of parts"
    )
    fusion: Literal["attention", "mean"] = Field("attention", description="How the views' values are joined")
    beta: float = Field(0.01, ge=0, description="Weight of the penalty on the views' disagreement")


class ValidationConfig(Section):
    episodes: int = Field(32, ge=0, le=100_000, description="Episodes in each evaluation during training")
    every: int | None = Field(
        None, ge=1, description="Steps between them; null keeps their cost under a tenth"
    )


class LeagueConfig(Section):
    method: Literal["generations", "neupl"] = Field(
        "generations", description="Frozen generations, or NeuPL's one live network"
    )
    solver: Solver = Field("prioritised", description="How generalists choose their opponents")
    bots: list[str] | None = Field(None, description="Scripted opponents; null for the game's own, or random")
    held_out: list[str] = Field([], description="Bots that are measured against and never trained against")
    bot_share: float = Field(
        0.0, ge=0, le=1, description="Share of prioritised games that is kept for the bots"
    )
    source: str | None = Field(None, description="The league whose members this one begins with: --from")
    generations: int = Field(12, ge=0, le=1000, description="Rounds of generalists, at most")
    population: int = Field(8, ge=1, le=100, description="NeuPL's live members, at most")
    round_steps: int = Field(100_000, ge=1, description="Steps in a generalist's round")
    inherit: float = Field(
        1.0, ge=0, le=1, description="Share of its parent's weights that a generation begins with"
    )
    epsilon: float = Field(
        0.03,
        ge=-1,
        le=0.5,
        description="A stage ends when scores against parents are this near a half",
    )
    exploitability: float = Field(
        0.01, ge=0, description="Ends the league instead, where it is known exactly"
    )
    sweeps: int = Field(2, ge=0, le=100, description="Rounds of each character's specialist, at most")
    specialist_steps: int = Field(50_000, ge=1, description="Steps in a specialist's round")
    beta: float = Field(0.0, ge=0, description="Weight of a specialist's divergence from the generalist")
    games: int = Field(600, ge=2, le=10_000_000, description="Games that measure a round's payoffs")


class Config(Section):
    task: str = Field(description="What to train on")
    algo: Algorithm = Field(
        "mat+major", description="The method; mvdan for Atari, ppo for arena or a lone outside agent"
    )
    preset: Preset = Field("fast", description="The settings that the others start from")
    seed: int = Field(0, ge=0, lt=2**64, description="Fixes the weights, episodes, actions and minibatches")
    steps: int = Field(1_000_000, ge=1, description="Team decisions in all, rounded up to whole iterations")
    env: dict[str, Any] = Field({}, description="The task's own options")
    team_reward: Literal["mean", "sum"] = Field("mean", description="How the agents' rewards are combined")
    encoder: str | None = Field(None, description="Your own observation encoder, as file.py:factory")
    losses: list[str] = Field([], description="Your own auxiliary losses, each as file.py:factory")
    source: str | None = Field(None, description="The run whose weights this one begins with: --from")

    envs: int = Field(32, ge=1, description="Copies of the task, over all workers")
    horizon: int = Field(64, ge=1, description="Steps of each copy in an iteration")
    action_repeat: int = Field(1, ge=1, le=10_000, description="Ticks for which each action is held")
    frames: int = Field(1, ge=1, le=64, description="Latest observations that each agent sees at once")
    lag: Literal[0, 1, "async"] = Field(
        0,
        description="Iterations by which collection runs ahead of learning; async for first come, first used",
    )
    staleness: int = Field(8, ge=1, description="With lag=async, PPO drops play by weights older than this")

    epochs: int = Field(3, ge=1, description="Passes over each rollout")
    minibatches: int = Field(8, ge=1, description="Updates in each pass")
    lr: float = Field(5e-4, gt=0, description="Adam's learning rate")
    critic_lr: float | None = Field(None, gt=0, description="The rate of a separate critic; null for lr")
    lr_decay_steps: int | None = Field(None, ge=1, description="Steps over which lr falls to a twentieth")
    final_noise: float = Field(
        1.0, gt=0, le=1, description="Share of model.max_deviation still allowed after lr_decay_steps"
    )
    reward_cap: float | None = Field(
        None, gt=0, description="Bound on rewards in learning, in multiples of the first rollout's median"
    )
    clip_rewards: bool = Field(False, description="Whether learning sees each step's reward cut to [-1, 1]")
    gamma: float = Field(0.99, ge=0, le=1, description="Discount for each step")
    gae_lambda: float = Field(0.95, ge=0, le=1, description="Lambda of the advantage estimate")
    reward_baseline: bool = Field(False, description="Whether the last reward helps to predict advantages")
    clip: float = Field(0.2, gt=0, description="PPO's clip on ratios")
    clip_values: bool = Field(True, description="Whether `clip` also bounds how far scaled values move")
    entropy: float = Field(0.001, ge=0, description="Weight of the entropy bonus")
    value_weight: float = Field(1.0, ge=0, description="Weight of the value loss")
    max_grad_norm: float = Field(0.5, gt=0, description="Longer gradients are shortened to this")
    kl_limit: float | None = Field(0.1, gt=0, description="An iteration stops updating past this KL a slot")
    kl_target: float | None = Field(
        None, gt=0, description="The policy's rate falls to keep KL a slot near this"
    )
    model: ModelConfig = ModelConfig()
    major: MajorConfig = MajorConfig()
    q: QConfig = QConfig()
    mvdan: MvdanConfig = MvdanConfig()
    league: LeagueConfig | None = None

    workers: int | None = Field(
        None, ge=0, description="Rollout actors; 0 runs without Ray, null fits the CPUs"
    )
    hang_seconds: float | None = Field(
        120.0, ge=1, le=1e6, description="A worker stuck in one step for so long is replaced; null for never"
    )
    device: Literal["auto", "cpu", "cuda"] = Field("auto", description="Where the learner computes")
    precision: Literal["auto", "float32"] = Field(
        "auto", description="auto uses bfloat16 for images and compiled code, if the hardware has it"
    )
    compile_after: int | None = Field(
        None, ge=0, description="Steps after which updates and play run as compiled code; null for never"
    )
    tracking: bool = Field(True, description="Whether metrics go to MLflow too")
    checkpoint_seconds: float = Field(
        10.0, ge=0, description="Time between checkpoints; 0 saves each iteration"
    )
    eval_episodes: int = Field(100, ge=0, description="Episodes in the evaluation that ends a run")
    episode_limit: int = Field(
        10_000, ge=1, description="Steps after which an evaluated episode is cut short"
    )
    validation: ValidationConfig = ValidationConfig()

    @property
    def batch(self) -> int:
        """Steps in an iteration."""
        return self.envs * self.horizon

    @property
    def overlaps(self) -> bool:
        """Whether workers play while the learner learns."""
        return self.lag != 0

    @property
    def iterations(self) -> int:
        return -(-self.steps // self.batch)

    @property
    def short_task(self) -> str:
        """Without the folder of the user's file."""
        return PurePath(self.task).name if self.task.startswith("/") else self.task

    @property
    def method(self) -> str:
        return self.algo.removesuffix("+major")

    @property
    def chunk(self) -> int:
        """Successive steps that stay together in a minibatch."""
        return self.model.chunk if self.model.gru else 1

    @property
    def chunks(self) -> int:
        return self.envs * -(-self.horizon // self.chunk)

    @property
    def uses_major(self) -> bool:
        return self.algo.endswith("+major")

    @property
    def replays(self) -> bool:
        return self.algo in Q_LEARNING

    @property
    def views(self) -> int:
        return 1 if self.algo == "dqn" else len(self.mvdan.inputs) or self.mvdan.views

    def decayed(self, iterations: int) -> float:
        """How far the schedules have come, from 0 to 1."""
        return min(1.0, iterations * self.batch / self.lr_decay_steps) if self.lr_decay_steps else 0.0

    def lr_share(self, iterations: int) -> float:
        return 1 - (1 - FINAL_LR_SHARE) * self.decayed(iterations)

    @model_validator(mode="after")
    def _a_replay_can_run(self) -> Self:
        if self.algo != "mvdan" and self.mvdan.inputs:
            raise ValueError(
                f"{self.algo} has one view of the observation. Use --algo mvdan with mvdan.inputs"
            )
        if not self.replays:
            return self
        if self.reward_cap:
            raise ValueError(f"{self.algo} has no reward_cap. Use clip_rewards=true")
        if self.losses:
            raise ValueError(f"your losses learn from whole rollouts, which {self.algo} does not keep")
        if self.q.replay < (least := 4 * self.envs * (self.horizon + self.frames)):
            raise ValueError(f"q.replay={self.q.replay} holds too few iterations: give it {least} or more")
        return self

    @model_validator(mode="after")
    def _a_league_can_run(self) -> Self:
        if self.league is None:
            return self
        if self.algo != "ppo":
            raise ValueError(f"a league trains with ppo, not {self.algo}")
        if self.source:
            raise ValueError("a league begins from another with --from, which sets league.source")
        if self.model.gru or self.frames > 1 or self.action_repeat > 1:
            raise ValueError(
                "a league has no model.gru, frames or action_repeat. Put them in the game itself"
            )
        if self.league.bots == []:
            raise ValueError("league.bots needs a bot to begin from, such as random")
        if not (self.league.generations or (self.league.source and self.league.sweeps)):
            raise ValueError("league.generations=0 needs --from, and league.sweeps to train specialists in")
        return self

    @model_validator(mode="after")
    def _sizes_agree(self) -> Self:
        if self.minibatches > self.batch and not self.replays:
            raise ValueError(f"minibatches={self.minibatches} is more than envs x horizon = {self.batch}")
        if self.minibatches > self.chunks and not self.replays:
            raise ValueError(f"minibatches={self.minibatches} is more than the GRU's {self.chunks} chunks")
        if self.model.gru and self.method not in MAPPO_LIKE:
            raise ValueError(f"model.gru needs mappo, happo or ppo. Give {self.algo} a past with frames=4")
        if (self.workers or 0) > self.envs:
            raise ValueError(f"workers={self.workers} is more than envs={self.envs}: each worker needs one")
        if self.model.width % self.model.heads:
            raise ValueError(f"model.heads={self.model.heads} must divide model.width={self.model.width}")
        if self.uses_major and self.major.horizon > self.horizon:
            raise ValueError(f"major.horizon={self.major.horizon} is more than horizon={self.horizon}")
        return self
