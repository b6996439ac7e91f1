"""A new run may begin with another run's weights: `--from`."""

from collections.abc import Iterable
from dataclasses import replace

from majorrl.config.resolve import flatten
from majorrl.config.schema import Config
from majorrl.errors import InputError
from majorrl.plan import Plan, check_fit
from majorrl.runs.folder import RunFolder

# The keys that give stored weights their shapes or their meaning.
SHAPING = (
    "frames",
    *(f"model.{key}" for key in ("width", "blocks", "heads", "identity", "images", "max_deviation", "gru")),
)
SHAPING_BY_METHOD = {
    "dqn": ("q.dueling",),
    "mvdan": ("q.dueling", "mvdan.views", "mvdan.inputs", "mvdan.fusion"),
}


def warmed(plan: Plan, location: str) -> Plan:
    """With the policy of that run's newest checkpoint."""
    source, config = RunFolder(location), plan.config
    stored, checkpoint = source.config(), source.checkpoint()
    if stored.league:
        raise InputError(f"{location} is a league. Begin another from it, with `majorrl league --from`.")
    if stored.method != config.method:
        raise InputError(f"The weights of {location} are {stored.method}'s. Use --algo {stored.algo}.")
    check_alike(stored, config, (*SHAPING, *SHAPING_BY_METHOD.get(config.method, ())), location)
    check_fit(plan.spec, checkpoint.manifest.spec, f"Against {location}")
    return replace(plan, first_weights=checkpoint.snapshot.state["policy"])


def check_alike(stored: Config, asked: Config, keys: Iterable[str], location: str) -> None:
    old, new = flatten(stored.model_dump()), flatten(asked.model_dump())
    wrong = [key for key in keys if old[key] != new[key]] + ["encoder"] * (
        bool(stored.encoder) != bool(asked.encoder)
    )
    if wrong:
        words = " ".join(f"{key}={old[key]}" for key in wrong)
        raise InputError(f"The networks of {location} were built with {words}. Set the same.")
