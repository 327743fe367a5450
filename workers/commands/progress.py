"""A progress bar for work on many workflows."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress


@contextmanager
def progress(doing: str, total: int) -> Iterator[Callable[[], None]]:
    """Gives a function to call after each. The bar shows only on a terminal, and then goes."""
    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        disable=total < 2 or not sys.stderr.isatty(),
    ) as bar:
        task = bar.add_task(doing, total=total)
        yield lambda: bar.advance(task)
