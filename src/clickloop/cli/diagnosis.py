"""The command that says what is wrong with a log, and what to do about it."""

import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clickloop.cli.printing import Json, opened, report
from clickloop.errors import BadInput

if TYPE_CHECKING:
    from clickloop.diagnosis.report import Diagnosis

WIDTH = 100


def diagnose(
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a report with charts and example queries.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Measure the stored log, and check it for twelve symptoms. Blocked days count too."""
    from clickloop.steps import diagnosis
    from clickloop.store import files
    from clickloop.web import pages

    if html and html.exists() and not html.is_file():
        raise BadInput(f"{html} is not a file. Name the file to write.")
    with opened() as loop:
        found = diagnosis.diagnose(loop)
        if html:
            with files.replacing(html) as draft:
                draft.write_text(pages.diagnosis(found), "utf-8")
    last = f"Wrote {html}." if html else "For charts and example queries, add --html FILE."
    report(as_json, found.document(), [*_lines(found), "", last])


def _lines(found: "Diagnosis") -> Iterator[str]:
    from clickloop.diagnosis.findings import Status

    yield _wrap(found.scope)
    yield _wrap(found.headline)
    for symptom in found.having(Status.PRESENT):
        yield f"\nPRESENT  {symptom.id}: {symptom.title}"
        yield _wrap(symptom.evidence, "    ")
        yield _wrap(symptom.fix, "    Fix: ")
    for status in (Status.UNKNOWN, Status.ABSENT):
        if found.having(status):
            yield ""
        for symptom in found.having(status):
            yield f"{status:<8} {symptom.id}"
            yield _wrap(symptom.evidence, "    ")
    yield "\nMeasurements"
    for reading in found.readings:
        yield _wrap(reading.detail, f"    {reading.name:<26}{reading.figure or '-':>7}  ")


def _wrap(text: str, lead: str = "") -> str:
    return textwrap.fill(
        text, WIDTH, initial_indent=lead, subsequent_indent=" " * len(lead), break_on_hyphens=False
    )


COMMANDS = (diagnose,)
