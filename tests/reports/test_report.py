import json
import shutil
import time
from contextlib import closing
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

import majorrl
from majorrl.league.stored import StoredLeague
from majorrl.reports.groups import by_task
from majorrl.reports.leagues import view_league
from majorrl.reports.reading import LATE, THROUGHOUT, read_run
from majorrl.reports.scoreboard import over_tasks
from majorrl.runs.folder import RunFolder
from majorrl.runs.lease import Lease
from majorrl.runs.places import read_file
from majorrl_envs.yaml_text import to_yaml

STORED = Path(__file__).parents[1] / "runs"
MARKUP = "<img src=x onerror=\"alert('&amp;')\">"
DUEL = """
from gymnasium import spaces
from pettingzoo import ParallelEnv

class Duel(ParallelEnv):
    metadata = {"characters": %r}
    possible_agents = ["red", "blue"]

    def observation_space(self, agent):
        return spaces.Discrete(2)

    action_space = observation_space

    def reset(self, seed=None, options=None):
        self.agents = self.possible_agents[:]
        red, blue = map(self.metadata["characters"].index, options["characters"])
        self.gain = float(blue - red)
        return dict.fromkeys(self.agents, 0), {"red": {}, "blue": {}}

    def step(self, actions):
        self.agents, each = [], lambda value: dict.fromkeys(self.possible_agents, value)
        return each(0), {"red": self.gain, "blue": -self.gain}, each(True), each(False), each({})
"""


class Page(HTMLParser):
    def __init__(self, *folders, to):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), [], []
        self.feed(read_file(majorrl.report(*folders, to=to)).decode())
        self.text = " ".join(self.texts)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, text):
        self.texts += [text.strip()] if text.strip() else []


def made_up(folder, returns=(1, 2), **settings):
    """A stored run with other settings and returns."""
    shutil.copytree(STORED / "format-2", folder)
    (folder / "config.yaml").write_text(to_yaml({"task": "drones/flock"} | settings))
    rows = [{"steps": at, "seconds": at / 2, "return": x, "episodes": 1} for at, x in enumerate(returns, 1)]
    (folder / "metrics.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder


def read(*folders):
    return [read_run(str(folder)) for folder in folders]


def test_every_stored_format_is_drawn_on_a_page_that_needs_nothing_else(tmp_path):
    page = Page(*STORED.glob("format-*"), to=tmp_path / "new" / "all.html")
    wanted = "Return in training, by steps", "Return in training, by seconds", "major/no_change_loss"
    wanted += "mvdan/attention_2", "Overestimation", "Payoffs", "Interaction graph", "Character balance"
    assert set(wanted) <= set(page.texts)
    assert not page.tags & {"script", "link", "img", "iframe"}
    assert all(value.startswith("#") for name, value in page.attributes if name in ("href", "src"))
    assert "url(" not in page.text
    assert not any("nan" in value or "inf" in value for name, value in page.attributes if name == "d")


def test_seeds_form_groups_named_by_what_differs(tmp_path):
    settings = [{"algo": "mat"}, {"algo": "mat", "seed": 9, "tracking": False}]
    settings += [{"algo": "mappo", "lr": 0.1, "gamma": 0.5}, {"algo": "mappo", "lr": 0.2, "gamma": 0.25}]
    (groups,) = by_task(
        read(*(made_up(tmp_path / str(at), **own) for at, own in enumerate(settings)))
    ).values()
    assert [(group.label, len(group.runs)) for group in groups] == [
        ("mat", 2),
        ("mappo, lr=0.1, gamma=0.5", 1),
        ("mappo, lr=0.2, gamma=0.25", 1),
    ]


def test_of_many_differences_a_label_names_only_enough(tmp_path):
    settings = [{}, {"lr": 0.1, "gamma": 0.5, "clip": 0.5, "epochs": 9}, {"lr": 0.1, "epochs": 7}]
    runs = read(*(made_up(tmp_path / str(at), **own) for at, own in enumerate(settings)))
    assert [group.label for group in by_task(runs)["drones/flock"]] == [f"epochs={n}, …" for n in (3, 9, 7)]


def test_a_groups_score_is_the_interquartile_mean_of_its_seeds(tmp_path):
    finals = (100, 30, -500, 20)
    runs = [
        made_up(tmp_path / str(seed), [0] * 18 + [x - 1, x + 1], seed=seed) for seed, x in enumerate(finals)
    ]
    assert read(runs[0])[0].scores == {LATE: 100, THROUGHOUT: 10}
    assert {"25.0", "2.50"} <= set(Page(*runs, to=tmp_path / "seeds.html").texts)


def test_tasks_count_alike_whatever_their_scale(tmp_path):
    scores = {("one", "mat"): 1, ("one", "mappo"): 2, ("two", "mat"): 900, ("two", "mappo"): -900}
    runs = [
        made_up(tmp_path / (task + algo), [x], task=task, algo=algo) for (task, algo), x in scores.items()
    ]
    assert [score.middle for score in over_tasks(by_task(read(*runs))).measures[0].scores] == [0.5, 0.5]


def test_runs_that_are_running_torn_damaged_or_not_begun_are_shown_as_they_are(tmp_path):
    live, damaged, new = (made_up(tmp_path / str(seed), [None, 7], seed=seed) for seed in range(3))
    with (live / "metrics.jsonl").open("ab") as file:
        file.write(b'\0\xff\n[1]\n{"steps": 3, "seconds": 2, "return": "x"}\n{"steps": 4, "seconds": 3, "ret')
    shutil.rmtree(damaged / "checkpoints" / "blobs")
    shutil.rmtree(new / "checkpoints")
    (new / "metrics.jsonl").unlink()
    with closing(Lease(live)):
        assert [(run.state, run.steps) for run in read(live, damaged)] == [("running", 3), ("damaged", 2)]
        page = Page(live, damaged, new, to=tmp_path / "page.html")
    assert "1 damaged, 1 running" in page.text
    assert "7.00" in page.texts
    assert "There are no results to draw yet." in Page(new, to=tmp_path / "page.html").texts


def test_a_league_shows_its_strong_character_and_names_stay_text(tmp_path):
    (tmp_path / "duel.py").write_text(DUEL % [MARKUP, "weak"])  # the first always beats the second
    rules = {
        "generations": 2,
        "round_steps": 32,
        "specialist_steps": 32,
        "sweeps": 1,
        "games": 64,
        "epsilon": -1,
    }
    run = majorrl.league(
        f"{tmp_path}/duel.py:Duel", out=tmp_path / f"run {MARKUP}", league=rules, envs=8, horizon=2,
        minibatches=1, epochs=1, workers=0, tracking=False, eval_episodes=0, quiet=True,
    )  # fmt: skip
    (tmp_path / "duel.py").unlink()
    page = Page(run.path, to=tmp_path / "page.html")
    assert {f"run {MARKUP}", MARKUP, f"{MARKUP}-1"} <= set(page.texts)
    assert "img" not in page.tags
    assert "onerror" not in dict(page.attributes)

    league = read(run.path)[0].league
    strong, weak = league.balance
    assert (strong.among_specialists.score, weak.among_specialists.score) == pytest.approx((1, 0), abs=1e-6)
    assert strong.among_generalists.score > 0.6 > 0.4 > weak.among_generalists.score
    ((first, second),) = (chart.curves for chart in league.specialists)
    assert (first.label, second.label) == (MARKUP, "weak")
    assert first.y.min() >= 0.5 >= second.y.max()


def test_a_specialists_clock_starts_with_its_round_and_leaves_out_the_fixtures():
    none = np.nan
    columns = {
        "steps": [1, 2, 3, 4, 5],
        "seconds": [10, 11, 20, 22, 30],
        "episodes": [1] * 5,
        "time/fixtures": [1, none, 8, none, 6],
        "league/specialist/rusher": [none, 0.1, 0.2, 0.3, 0.4],
    }
    stored = StoredLeague(RunFolder(STORED / "format-2-league"))
    charts = view_league(stored, {key: np.array(x, float) for key, x in columns.items()}).specialists
    drawn = [(curve.x.tolist(), curve.y.tolist()) for chart in charts for curve in chart.curves]
    assert drawn == [([1, 2], [0.1, 0.2]), ([2, 4], [0.3, 0.4])]


def test_a_hundred_thousand_iterations_make_a_small_page_quickly(tmp_path):
    run = made_up(tmp_path / "long")
    rest = (STORED / "format-2" / "metrics.jsonl").read_text().splitlines()[-1].partition('"episodes"')[2]
    rows = (
        f'{{"steps": {at}, "seconds": {at}, "return": {at}, "episodes"{rest}\n' for at in range(1, 100_001)
    )
    (run / "metrics.jsonl").write_text("".join(rows))
    started = time.process_time()
    page = Page(run, to=tmp_path / "page.html")
    assert time.process_time() - started < 10
    assert (tmp_path / "page.html").stat().st_size < 200_000
    assert {"95,000", "95,001"} & set(page.texts)


def test_bad_input_is_named_and_writes_nothing(tmp_path):
    run = made_up(tmp_path / "run")
    before = (run / "config.yaml").read_bytes()
    for folders, to, cause in [
        ([run], run / "config.yaml", "End .* with .html"),
        ([run, tmp_path / "none"], tmp_path / "page.html", "none is not a run folder"),
        ([run], run / "config.yaml" / "page.html", "Cannot write"),
        ([], tmp_path / "page.html", "Name a run folder"),
    ]:
        with pytest.raises(majorrl.InputError, match=cause):
            majorrl.report(*folders, to=to)
    assert (run / "config.yaml").read_bytes() == before
    assert not list(tmp_path.rglob("*.html"))
