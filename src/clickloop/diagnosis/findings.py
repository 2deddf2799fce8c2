"""What a check of one symptom says."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum

EXAMPLES = 5


class Status(StrEnum):
    PRESENT = "present"
    ABSENT = "absent"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Example:
    """Text from the log, so it may be private or hostile. Evidence never holds any."""

    subject: str
    note: str


Examples = tuple[Example, ...]


@dataclass(frozen=True)
class Finding:
    status: Status
    evidence: str
    examples: Examples = ()


@dataclass(frozen=True)
class Symptom:
    id: str
    title: str
    status: Status
    evidence: str
    fix: str
    examples: Examples


def present(evidence: str, examples: Examples = ()) -> Finding:
    return Finding(Status.PRESENT, evidence, examples[:EXAMPLES])


def absent(evidence: str) -> Finding:
    return Finding(Status.ABSENT, evidence)


def unknown(missing: str) -> Finding:
    return Finding(Status.UNKNOWN, missing)


def examples(rows: Iterable[Mapping[str, str]]) -> Examples:
    return tuple(Example((row["subject"] or "")[:200], row["note"][:300]) for row in rows)
