"""What a person sees of a run: a live bar on a terminal, plain lines anywhere else."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from majorrl.config.schema import Config
from majorrl.snapshot import Metrics, Progress

LINE_SECONDS = 5.0
PHASES = ("collect", "learn", "save")


class Display:
    def __init__(self, config: Config, quiet: bool) -> None:
        self.total = config.iterations * config.batch
        self.console = Console(quiet=quiet, markup=False, highlight=False, emoji=False, soft_wrap=True)

    def say(self, line: str) -> None:
        self.console.print(line)

    @contextmanager
    def progress(self, start: int) -> Iterator[Callable[[Progress, Metrics], None]]:
        began = 0.0
        last_line = -LINE_SECONDS
        phases: Counter[str] = Counter()

        def show(progress: Progress, row: Metrics) -> None:
            nonlocal began, last_line
            # Rates leave out the start-up, which says nothing of the time left.
            began = began or progress.seconds - (progress.steps - start) / (row["steps_per_second"] or 1)
            phases.update({phase: row[f"time/{phase}"] for phase in PHASES})
            line = self._line(progress, (progress.steps - start) / (progress.seconds - began), phases)
            if self.console.is_interactive:
                bar = ProgressBar(self.total, progress.steps, width=60)
                live.update(Group(bar, Text(f"\n{line}")))
            elif progress.seconds - last_line >= LINE_SECONDS or progress.steps == self.total:
                last_line = progress.seconds
                self.say(line)

        live = Live(Text("Starting..."), console=self.console, refresh_per_second=2)
        if self.console.is_interactive:
            live.start()
        try:
            yield show
        finally:
            live.stop()

    def _line(self, progress: Progress, rate: float, phases: Mapping[str, float]) -> str:
        score = "-" if progress.score is None else f"{progress.score:.4g}"
        if wins := progress.recent_wins:
            score += f" | won {sum(wins) / len(wins):.0%}"
        left = timedelta(seconds=min(round((self.total - progress.steps) / rate), 10**10))
        spent = ", ".join(f"{phase} {seconds:.1f} s" for phase, seconds in phases.items())
        steps = f"{progress.steps:,}/{self.total:,} steps"
        return f"{steps} | return {score} | {rate:,.0f} steps/s | {left} left | {spent}"
