"""The results of `eval` and `status`, for a person."""

from collections.abc import Mapping
from typing import Any

TABLE_MEMBERS = 20  # the strongest, in the payoff table


def describe_evaluation(evaluation: Mapping[str, Any]) -> str:
    places = 1 if abs(evaluation["return"]) >= 10 else 3
    interval = "" if evaluation["return_ci95"] is None else f" ± {evaluation['return_ci95']:.{places}f}"
    mean = f"{evaluation['return']:.{places}f}{interval}"
    line = f"Evaluated return over {evaluation['episodes']} episodes: {mean}"
    if steps := evaluation.get("exploiter_steps"):
        line = f"A fresh best response to {evaluation['member']}, after {steps:,} steps. {line}"
    elif "member" in evaluation:
        line = f"{evaluation['member']}. {line}"
    if "clipped_return" in evaluation:
        line += f" ({evaluation['clipped_return']:.{places}f} clipped)"
    if "win_rate" in evaluation:
        line += f", winning {evaluation['win_rate']:.1%}"
    if draws := evaluation.get("draw_rate"):
        line += f" and drawing {draws:.1%}"
    if baseline := evaluation.get("baseline"):
        line += f" ({baseline['name']}: {baseline['return']:.1f})"
    if cut := evaluation.get("cut_short"):
        line += f". {cut} of them had not ended by episode_limit, and were cut short."
    for key, rates in evaluation.items():
        if key.startswith("win_rate_by_"):
            shares = ", ".join(f"{name} {rate:.1%}" for name, rate in rates.items())
            line += f"\nBy {key.removeprefix('win_rate_by_')}: {shares}"
    return line


def describe_status(status: Mapping[str, Any]) -> str:
    lines = [f"{key + ':':16}{value}" for key, value in status.items() if not isinstance(value, list | None)]
    return "\n".join(lines + (_ladder(status["members"], status["payoffs"]) if "members" in status else []))


def _ladder(members: list[dict[str, Any]], payoffs: list[list[float | None]]) -> list[str]:
    order = sorted(range(len(members)), key=lambda at: -members[at]["rating"])
    shown, width = order[:TABLE_MEMBERS], max(len(member["name"]) for member in members) + 2
    columns = "".join(f"{place:4}" for place in range(1, len(shown) + 1))
    lines = ["", "The ladder, with each row's percent of the points against each column:"]
    lines.append(f"{'':4}{'member':{width}}{'kind':9}{'rating':>6}{'nash':>6} {columns}")
    for place, at in enumerate(order, 1):
        member, row = members[at], (payoffs[at][other] for other in shown)
        kind = member["role"] if member["role"] in ("held-out", "retired") else member["kind"]
        cells = "".join("   -" if score is None else f"{100 * score:4.0f}" for score in row)
        lines.append(
            f"{place:3} {member['name']:{width}}{kind:9}{member['rating']:6.0f}{member['nash']:6.0%} {cells}"
        )
    return lines
