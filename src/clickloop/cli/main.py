"""The `clickloop` command. Steps are imported where they are used, so that `--help` is quick."""

import atexit
import gc
import logging
import sys

import typer

from clickloop.cli import control, diagnosis, judgments, loop, mining, serving, setup, signals, training
from clickloop.cli.printing import plain
from clickloop.errors import ClickloopError

app = typer.Typer(
    help="The feedback loop for search ranking: signals, judgments, an A/B gate, then training.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (setup, signals, diagnosis, judgments, loop, training, mining, control, serving):
    for command in module.COMMANDS:
        app.command()(command)


def main() -> None:
    # Imports make many objects and free few. Searching them for cycles took a fifth of `status`.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    progress = logging.getLogger("clickloop")
    progress.handlers, progress.propagate = [logging.StreamHandler()], False
    progress.setLevel(logging.INFO)
    try:
        app()
    except ClickloopError as error:
        print(plain(str(error)), file=sys.stderr)
        sys.exit(error.exit_code)
