"""What every command shares: its common options, its loop, and how it reports."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from typing import TYPE_CHECKING, Annotated, Any

import typer

from clickloop.formats import Format
from clickloop.progress import heartbeat

if TYPE_CHECKING:
    from clickloop.store.loop import Loop

Formatted = Annotated[
    Format | None,
    typer.Option("--format", help="By default CSV, unless the file ends in .parquet or .jsonl."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]


def day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a date such as 2026-03-25.") from None


@contextmanager
def opened() -> Iterator["Loop"]:
    from clickloop.store.loop import Loop

    with heartbeat(), Loop.open() as loop:
        yield loop


def plain(text: str) -> str:
    """Text from a log cannot send commands to the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)


def report(as_json: bool, document: Any, lines: Iterable[str]) -> None:
    print(json.dumps(document, default=str) if as_json else plain("\n".join(lines)))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    cells = [list(map(str, row)) for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
