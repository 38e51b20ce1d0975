"""Standard error: warnings as lines and, on a terminal, a spinner with the current step."""

import logging

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from carl.core import progress

_CONTROLS = dict.fromkeys([*range(32), *range(127, 160)], " ")

errors = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def printable(text: str) -> str:
    """Keep a shop's or a relay's text from steering the terminal."""
    return text.translate(_CONTROLS)


class Messages(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
        self._spinner = Progress(*columns, console=errors, transient=True, redirect_stdout=False, redirect_stderr=False)
        self._task = self._spinner.add_task("")

    def emit(self, record: logging.LogRecord) -> None:
        if record.name != progress.log.name:
            errors.print("Warning: " * (record.levelno >= logging.WARNING) + printable(record.getMessage()))
        elif errors.is_terminal:
            self._spinner.update(self._task, description=printable(record.getMessage()))
            self._spinner.start()

    def rest(self) -> None:
        """Take the spinner away until the next step, so that it does not draw over results."""
        self._spinner.live.stop()


messages = Messages()
