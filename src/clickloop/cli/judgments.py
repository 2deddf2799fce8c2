"""Commands that build judgments and look into them."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from clickloop.cli.printing import Json, opened, report, table
from clickloop.formats import JudgmentFormat

if TYPE_CHECKING:
    from clickloop.steps.evaluation import Comparison


def judge(
    out: Annotated[Path | None, typer.Option(help="The file to write the judgments to.")] = None,
    chosen: Annotated[
        JudgmentFormat | None,
        typer.Option("--format", help="By default CSV, unless the file ends in .parquet or .jsonl."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Bring days up to date, build a snapshot of judgments, and write it."""
    from clickloop.steps import judgments

    with opened() as loop:
        snapshot = judgments.hand_out(loop, out, chosen)
    lines = [*_snapshot(snapshot.id, snapshot.summary), *([f"Wrote {out}."] if out else [])]
    report(as_json, {"snapshot": snapshot.id, "out": out, **snapshot.summary}, lines)


def explain(query: str, as_json: Json = False) -> None:
    """Each document's grade, interval and evidence for one query, and why it is or is not pinned."""
    from clickloop.steps import explanation

    with opened() as loop:
        found = explanation.explain(loop, query)
    rows = [
        [
            doc.doc_id + (f" [{doc.segment}]" if doc.segment else ""),
            doc.engine_rank or "",
            "{:.3f} ({:.3f} to {:.3f})".format(doc.grade, *doc.interval),
            f"{doc.clicks:,.1f} / {doc.examines:,.1f}",
            doc.reason,
        ]
        for doc in found.documents
    ]
    pins = {
        "These judgments would pin": found.pins,
        "Users now get": found.champion_pins,
        "Under test": found.challenger_pins,
    }
    lines = [
        f"{found.query!r} in {found.snapshot}, by {found.model}",
        *table(["document", "engine rank", "grade (90% interval)", "clicks / examines", ""], rows),
        *(f"{name}: {', '.join(docs) or 'no pins'}" for name, docs in pins.items() if docs is not None),
    ]
    report(as_json, asdict(found), lines)


def evaluate(
    labels: Annotated[
        Path | None, typer.Option(help="TREC qrels, or a table of query, doc_id and grade.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Score the judgments, the logged order and the override against outside labels.

    With no labels, score the live ranking against the judgments, day by day.
    """
    from clickloop.steps import evaluation

    with opened() as loop:
        if labels:
            comparison = evaluation.against_labels(loop, labels)
            report(as_json, asdict(comparison), _comparison(comparison))
            return
        days = evaluation.live_quality(loop)
    rows = [
        [day["day"], f"{day['searches']:,}", f"{day['shown']:.3f}", f"{day['engine']:.3f}"] for day in days
    ]
    note = "The judgments come from these same searches, so read the trend and not the level."
    report(
        as_json, {"days": days}, [*table(["day", "searches", "NDCG@10 shown", "engine's order"], rows), note]
    )


def _snapshot(name: str, summary: dict[str, Any]) -> Iterator[str]:
    yield (
        "{name}: {judgments:,} judgments for {queries:,} queries, "
        "from {searches:,} searches, {first_day} to {last_day}.\nClick model: {model}. {why}"
    ).format(name=name, **summary)
    for source, ranks in summary["propensities"].items():
        known = [
            f"{n}: {{value:.2f}} ({{low:.2f}} to {{high:.2f}})".format(**rank)
            for n, rank in enumerate(ranks[1:5], 2)
            if rank
        ]
        found = ", ".join(known) or "unidentified, as too few results were seen at several ranks"
        yield f"Examination by rank, from {source.replace('_', ' ')}: {found}."


def _comparison(comparison: "Comparison") -> Iterator[str]:
    yield (
        f"{comparison.snapshot} holds {comparison.queries:,} of the {comparison.labelled_queries:,} "
        "labelled queries, "
        f"and judges {comparison.judged_share:.0%} of their labelled documents. Intervals are 95%."
    )
    rows = [
        [
            metric,
            name,
            "{:.3f} ({:.3f} to {:.3f})".format(scores[metric].value, *scores[metric].interval),
            "{:+.3f} ({:+.3f} to {:+.3f})".format(
                scores[metric].difference, *scores[metric].difference_interval
            )
            * (name != "logged"),
        ]
        for metric in comparison.scores["logged"]
        for name, scores in comparison.scores.items()
    ]
    yield from table(["measure", "ranking", "score", "against the logged order"], rows)


COMMANDS = (judge, explain, evaluate)
