"""Which charts a task's groups get."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from majorrl.reports.charts import Along, Chart, Curve
from majorrl.reports.groups import Group


@dataclass(frozen=True)
class Figure:
    """One metric with a curve for each group. Or several, in a chart of their own for each group."""

    title: str
    keys: str  # patterns, of which a run must have the first
    note: str = ""
    along: Along = "steps"


def _by_both(title: str, key: str, note: str = "") -> tuple[Figure, Figure]:
    return Figure(f"{title}, by steps", key, note), Figure(f"{title}, by seconds", key, along="seconds")


LEARNING = (
    *_by_both("Return in training", "return"),
    *_by_both("Win rate in training", "win_rate"),
    *_by_both("Return in validation", "validation/return"),
)
LEAGUE = (
    *_by_both("Exploitability", "league/exploitability", "Of the Nash mixture. Zero is an equilibrium."),
    *_by_both("Score against the bots", "league/against_bots", "Of each member, as its round ended."),
    *_by_both("Win rate in training", "win_rate", "Against opponents who grow stronger with each round."),
)
DIAGNOSTICS = {
    "MAJOR": (
        Figure(
            "Prediction",
            "loss/major major/no_change_loss",
            "A useful model is below the loss of predicting no change. The best is -1.",
        ),
        Figure("Spread of the latents", "major/spread", "Near zero means collapse."),
    ),
    "MvDAN and DQN": (
        Figure("Value", "q/value", "The mean of the highest Q-value, in reward units."),
        Figure("Overestimation", "q/overestimation", "An action's value, less the return that followed."),
        Figure("Disagreement", "mvdan/disagreement", "The mean gap between two views' values."),
        Figure("Agreement", "mvdan/agreement", "The share of choices on which all views agree."),
        Figure("Views' values", "mvdan/value_* q/value", "Each view's highest value, and the fused one."),
        Figure("Attention", "mvdan/attention_*", "Each view's weight at the greedy action."),
    ),
    "Self-play": (
        Figure("Gain", "league/gain", "A member's score against its parent, less a half."),
        Figure("Specialists' diversity", "jem/diversity", "Divergence from the generalist, in bits."),
        Figure("Mutual information", "jem/mutual_information", "Of their actions and the generalist's."),
    ),
}
SHARES = ("win_rate", "validation/win_rate", "league/against_bots", "mvdan/agreement", "policy/clipped")


@dataclass(frozen=True)
class Panels:
    learning: list[Chart]
    diagnostics: dict[str, list[Chart]]
    others: list[Chart]


def panels(groups: Sequence[Group]) -> Panels:
    def charts(figures: Sequence[Figure]) -> list[Chart]:
        return [chart for figure in figures for chart in _charts(figure, groups)]

    main = LEAGUE if groups[0].runs[0].config.league else LEARNING
    shown = [key for figures in (main, *DIAGNOSTICS.values()) for one in figures for key in one.keys.split()]
    keys = sorted({key for group in groups for run in group.runs for key in run.series})
    rest = [key for key in keys if not any(fnmatchcase(key, pattern) for pattern in shown)]
    diagnostics = {title: own for title, figures in DIAGNOSTICS.items() if (own := charts(figures))}
    return Panels(charts(main), diagnostics, [_across(Figure(key, key), groups) for key in rest])


def _charts(figure: Figure, groups: Sequence[Group]) -> Iterator[Chart]:
    if not {" ", "*"} & {*figure.keys}:
        if (chart := _across(figure, groups)).curves:
            yield chart
        return
    for group in groups:
        known = dict.fromkeys(key for run in group.runs for key in run.series)
        found = [[key for key in known if fnmatchcase(key, pattern)] for pattern in figure.keys.split()]
        keys = [key for matches in found for key in matches]
        if found[0] and len(keys) > 1:
            curves = [curve for at, key in enumerate(keys) if (curve := _curve(key, at, group, key, "steps"))]
            title = f"{figure.title}: {group.label}" if len(groups) > 1 else figure.title
            yield Chart(title, figure.along, curves, figure.note, has_legend=True)


def _across(figure: Figure, groups: Sequence[Group]) -> Chart:
    curves = (_curve(group.label, at, group, figure.keys, figure.along) for at, group in enumerate(groups))
    return Chart(figure.title, figure.along, list(filter(None, curves)), figure.note, figure.keys in SHARES)


def _curve(label: str, colour: int, group: Group, key: str, along: Along) -> Curve | None:
    runs = [run for run in group.runs if key in run.series]
    lines = [(getattr(run.series[key], along), run.series[key].values) for run in runs]
    # Seeds take different times over the same steps, and one that has finished is as good as it was.
    holds = [along == "seconds" and run.state == "finished" for run in runs]
    return Curve.over_seeds(label, colour, lines, holds) if runs else None
