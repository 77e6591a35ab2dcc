"""A progress bar that appears once the work has taken a while. A quick audit never imports it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TextIO

from auditor.render.text import printable

_PATIENCE = 1.5


@contextmanager
def progress_on(stream: TextIO) -> Iterator[Callable[[str, float | None], None]]:
    """Gives the function that reports progress. It is shown only if the stream is a terminal."""
    state: list[tuple[str, float | None]] = [("auditing", None)]
    finished = threading.Event()

    def report(task: str, share: float | None) -> None:
        state[0] = task, share

    def show() -> None:
        if finished.wait(_PATIENCE):
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

        columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
        with Progress(
            *columns, console=Console(file=stream), transient=True, redirect_stdout=False, redirect_stderr=False
        ) as bar:
            task = bar.add_task(printable(state[0][0]), total=None)
            while not finished.wait(0.1):
                name, share = state[0]
                bar.tasks[task].total = None if share is None else 1.001
                bar.update(task, description=printable(name), completed=share or 0)

    with ExitStack() as stack:
        if stream.isatty():
            thread = threading.Thread(target=show, daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(finished.set)
        yield report
