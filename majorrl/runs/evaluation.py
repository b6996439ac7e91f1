"""Scores a checkpoint on episodes that neither training nor validation saw."""

from contextlib import closing
from typing import Any

from majorrl.errors import no_exit
from majorrl.league.evaluation import evaluate_member
from majorrl.league.stored import StoredLeague
from majorrl.machine import reuse_freed_memory
from majorrl.networks import restore_policy
from majorrl.plan import Plan
from majorrl.rollout.trials import Trials
from majorrl.runs.folder import RunFolder
from majorrl.seeds import Stream, generator

EPISODES = 100


@no_exit()
def evaluate(
    plan: Plan,
    folder: RunFolder,
    episodes: int | None = None,
    seed: int = 0,
    greedy: bool = False,
    best: bool = False,
    **of_a_league: Any,
) -> dict[str, Any]:
    config, checkpoint = plan.config, folder.checkpoint(best)
    episodes = episodes or config.eval_episodes or EPISODES
    if config.league:
        return evaluate_member(plan, StoredLeague(folder, checkpoint), episodes, seed, greedy, **of_a_league)
    reuse_freed_memory()
    policy = restore_policy(
        checkpoint.manifest.spec, config, plan.encoder, checkpoint.snapshot.state["policy"]
    )
    with closing(Trials(plan, range(episodes), seed, Stream.EVALUATION_EPISODES, config.envs)) as trials:
        played = trials.play(policy, generator(seed, Stream.EVALUATION_ACTIONS), greedy)
        result: dict[str, Any] = {
            "episodes": episodes,
            "return": played.mean,
            "return_ci95": played.half_width,
            **played.clipped_return,
            **played.win_rate,
            **played.win_rates_by(plan.spec.groups),
            "steps": checkpoint.manifest.progress.steps,
        }
        if played.cut:
            result["cut_short"] = played.cut
        if plan.spec.idle_name is not None:
            result["baseline"] = {"name": plan.spec.idle_name, "return": trials.idle().mean}
    return result
