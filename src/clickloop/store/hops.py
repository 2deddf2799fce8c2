"""Write, check, commit: the one way that a hop's output comes to exist."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from clickloop.errors import Blocked
from clickloop.store import files, suites
from clickloop.store.ledger import now
from clickloop.store.loop import Loop
from clickloop.store.tables import outputs

Summary = dict[str, Any]


class Hop(StrEnum):
    SIGNALS = "signals"
    JUDGMENTS = "judgments"
    OVERRIDE = "override"
    EXPERIMENT_DATA = "experiment_data"
    TRAINING_SET = "training_set"
    MODEL = "model"
    EXPLORATION = "exploration"
    BOOSTS = "boosts"
    AFFINITIES = "affinities"
    VOCABULARY = "vocabulary"


ID_PREFIX = dict(zip(Hop, "dsoxtmcbav", strict=True))


@dataclass(frozen=True)
class Draft:
    """Files that are on disk, and that nothing may read yet."""

    key: str
    fingerprint: str
    path: Path
    summary: Summary


@dataclass(frozen=True)
class Output(Draft):
    id: str
    suite: str
    problems: list[str]
    warnings: list[str]


def guard(loop: Loop, hop: Hop, key: str, fingerprint: str, write: Callable[[Path], Summary]) -> Output:
    """The hop's passed output for these inputs, written now unless it already exists."""
    found = select(loop, outputs.c.hop == hop, outputs.c.key == key, outputs.c.fingerprint == fingerprint)
    if found and found[-1].suite == suite_digest(loop, hop):
        output = found[-1]
    else:
        with files.fresh_folder(loop.store / hop) as folder:
            draft = Draft(key, fingerprint, folder, write(folder))
        [output] = commit(loop, hop, [draft])
    if output.problems:
        raise Blocked(f"The {hop.replace('_', ' ')} suite blocked {output.id}: {' '.join(output.problems)}")
    return output


def commit(loop: Loop, hop: Hop, drafts: Sequence[Draft]) -> list[Output]:
    """Check drafts, and record each as passed or blocked in one transaction."""
    if not drafts:
        return []
    suite = suite_digest(loop, hop)
    findings = suites.validate(suites.locate(loop.home, hop), [draft.summary for draft in drafts])
    committed = []
    with loop.ledger.transaction():
        for draft, found in zip(drafts, findings, strict=True):
            number = loop.ledger.next_number(ID_PREFIX[hop])
            output = Output(**vars(draft), **vars(found), id=f"{ID_PREFIX[hop]}{number}", suite=suite)
            stored = {**vars(output), "path": str(draft.path.relative_to(loop.store))}
            loop.ledger.run(outputs.insert().values(**stored, hop=hop.value, number=number, at=now()))
            committed.append(output)
    return committed


def delete(loop: Loop, unwanted: Sequence[Output]) -> None:
    """Their files stay until upkeep finds them unreferenced."""
    for output in unwanted:
        loop.ledger.run(outputs.delete().where(outputs.c.id == output.id))


def suite_digest(loop: Loop, hop: Hop) -> str:
    return files.digest(suites.locate(loop.home, hop).read_text())


def get(loop: Loop, output_id: str) -> Output:
    return select(loop, outputs.c.id == output_id)[0]


def history(loop: Loop, hop: Hop) -> list[Output]:
    return select(loop, outputs.c.hop == hop)


def latest(loop: Loop, hop: Hop) -> dict[str, Output]:
    """The newest output under each key."""
    newest = sa.select(sa.func.max(outputs.c.number)).where(outputs.c.hop == hop).group_by(outputs.c.key)
    return {output.key: output for output in select(loop, outputs.c.hop == hop, outputs.c.number.in_(newest))}


def select(loop: Loop, *conditions: sa.ColumnElement[bool]) -> list[Output]:
    """Oldest first."""
    columns = (outputs.c[name] for name in Output.__dataclass_fields__)
    rows: Sequence[Mapping[str, Any]] = loop.ledger.rows(
        sa.select(*columns).where(*conditions).order_by(outputs.c.number)
    )
    return [Output(**{**row, "path": loop.store / row["path"]}) for row in rows]
