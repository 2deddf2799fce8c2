"""Commands that mine the signals, and edit what was found."""

from pathlib import Path
from typing import Annotated

import typer

from clickloop.cli.printing import Json, opened, report, table
from clickloop.formats import Export, ExportFormat


def export(
    what: Export,
    out: Annotated[Path, typer.Option(help="The file to write.")],
    chosen: Annotated[
        ExportFormat | None,
        typer.Option(
            "--format",
            help="By default CSV, unless the file ends in .parquet or .jsonl. solr and opensearch are "
            "for synonyms, misspellings and acronyms, and ranklib is for the training set.",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Build and write boosts, affinities, vocabulary, a synonym file or the training set."""
    from clickloop.steps import mined, training

    version, summary, warnings = None, {}, []
    with opened() as loop:
        if what == Export.TRAINING_SET:
            rows = training.export(loop, out, chosen and chosen.value)
        else:
            output, rows = mined.export(loop, what, out, chosen)
            version, summary, warnings = output.id, output.summary, output.warnings
    report(
        as_json,
        {
            "what": what,
            "out": out,
            "rows": rows,
            "version": version,
            "warnings": warnings,
            "summary": summary,
        },
        [f"Wrote {rows:,} rows to {out}" + f", from {version}" * bool(version) + ".", *warnings],
    )


def veto(
    term: Annotated[str, typer.Argument(help="A misspelling, acronym or query.")],
    target: Annotated[
        str | None, typer.Argument(help="Its correction, expansion or related query. By default, all.")
    ] = None,
    reason: Annotated[str, typer.Option(help="Kept with the veto.")] = "",
    undo: Annotated[bool, typer.Option("--undo", help="Lift this veto.")] = False,
    as_json: Json = False,
) -> None:
    """Keep an entry out of the vocabulary's table, exports and synonym files, for good."""
    from clickloop.steps import mined

    with opened() as loop:
        mined.veto(loop, term, target, reason, undo=undo)
    entries = f"between {term!r} and {target!r}" if target else f"with {term!r}"
    line = f"Entries {entries} are {'no longer ' * undo}vetoed. Export again to update your files."
    report(as_json, {"term": term, "target": target, "vetoed": not undo}, [line])


def vetoes(as_json: Json = False) -> None:
    """List the vetoes."""
    from clickloop.steps import mined

    with opened() as loop:
        found = mined.vetoes(loop)
    rows = [[row["term"], row["target"] or "(all)", row["actor"], row["reason"]] for row in found]
    report(as_json, {"vetoes": found}, table(["term", "target", "by", "reason"], rows) if rows else ["None."])


COMMANDS = (export, veto, vetoes)
