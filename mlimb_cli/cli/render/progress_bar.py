"""A progress bar on standard error for the outermost stage of work, once it proves to be long."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from mlimb_cli.cli.render.text import printable
from mlimb_cli.core.progress import Advance

_PATIENCE = 0.5  # Seconds. A quick job should not pay for importing rich.
_busy = threading.Lock()


class _Bar:
    def __init__(self, title: str, total: float) -> None:
        self._title, self._total, self._done = title, total, 0.0
        self._update: Advance | None = None
        self.shown = ExitStack()

    def show(self) -> None:
        from rich import progress
        from rich.console import Console

        bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            progress.TimeRemainingColumn(),
            progress.TextColumn("left"),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            speed_estimate_period=24 * 3600,
        )
        task = bar.add_task(printable(self._title), total=self._total)
        self._update = lambda done: bar.update(task, completed=done)
        self._update(self._done)
        self.shown.enter_context(bar)

    def advance(self, amount: float) -> None:
        self._done += amount
        if self._update:
            self._update(self._done)


@contextmanager
def progress_bar(title: str, total: float) -> Iterator[Advance]:
    if not _busy.acquire(blocking=False):
        yield lambda amount: None
        return
    bar = _Bar(title, total)
    timer = threading.Timer(_PATIENCE, bar.show)
    timer.start()
    try:
        yield bar.advance
    finally:
        timer.cancel()
        timer.join()
        bar.shown.close()
        _busy.release()
