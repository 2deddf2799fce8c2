"""What the sidecar is asked, and how a batch becomes lines for the spool."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, SkipValidation, model_validator

from clickloop.errors import BadInput
from clickloop.signals.kinds import KINDS
from clickloop.store.delimited import key

MAX_CANDIDATES = 10_000
MAX_TEXT = 10_000
Text = Annotated[str, Field(max_length=MAX_TEXT)]
Record = dict[str, Any]

_COLUMNS = {key(name): name for name in ("query_id", "timestamp", "user_id", "type", "target", "value")}
_NAMES = frozenset(_COLUMNS.values())
_UBI_FIELDS = ("user_query", "action_name", "query_response_hit_ids", "query_response_object_ids")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_encode = json.JSONEncoder(separators=(",", ":")).encode


class Assign(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    query: Text = Field(description="The text as typed.", examples=["iPad case"])
    user_id: Text | None = Field(
        None, description="Without one, the search gets the champion.", examples=["u1"]
    )
    segment: Text | None = Field(
        None, description="The user state that the results depend on.", examples=[None]
    )
    sort: Text | None = Field(None, description="The field that the user sorted by.", examples=[None])
    arm: Text | None = Field(None, description="The arm that another platform assigned.", examples=[None])
    now: AwareDatetime | None = Field(
        None, gt=_EPOCH, lt=_EPOCH.replace(9000), description="For replaying a log.", examples=[None]
    )

    @model_validator(mode="before")
    @classmethod
    def _null_is_the_default(cls, body: Any) -> Any:
        return (
            {name: value for name, value in body.items() if value is not None}
            if isinstance(body, dict)
            else body
        )


class Rank(Assign):
    candidates: list[Text] = Field(
        max_length=MAX_CANDIDATES,
        description="The engine's ids, from the very top.",
        examples=[["d3", "d7", "d1"]],
    )
    size: int = Field(10, ge=0, le=MAX_CANDIDATES)
    offset: int = Field(0, ge=0, le=MAX_CANDIDATES, description="Of a later page.")
    query_id: Text | None = Field(None, description="For a later page, that of the first.", examples=[None])
    # Checking these is slow, and faulty ones only make the model fall back, which is counted.
    features: SkipValidation[dict[str, Record] | list[Record] | None] = Field(
        None, description="For a model: each document's values, by its id or in order.", examples=[None]
    )


@dataclass(frozen=True)
class Rejected:
    index: int
    cause: str


@dataclass(frozen=True)
class Receipt:
    """The `accepted` records are on disk. One bad record does not cost a batch the others."""

    accepted: int
    rejected: list[Rejected]


def read_batch(body: bytes, check: Callable[[Record], Record | None]) -> tuple[bytes, Receipt]:
    """`body` is a JSON array, one object, or JSON Lines."""
    text = body.decode("utf-8-sig", "replace")
    records = _parsed(text)
    if isinstance(records, Exception):
        if not text.lstrip().startswith("{"):
            raise BadInput(f"The body is not a JSON array or JSON Lines, so nothing was stored: {records}.")
        records = [_parsed(line) for line in text.split("\n") if line.strip()]
    lines, rejected = [], []
    for index, record in enumerate(records if isinstance(records, list) else [records]):
        try:
            if not isinstance(record, dict):
                raise ValueError(
                    f"it is not {'valid JSON' if isinstance(record, Exception) else 'an object'}"
                )
            if kept := check(record):
                lines.append(_encode(kept))
        except (ValueError, RecursionError) as error:
            rejected.append(Rejected(index, str(error)))
    return "\n".join(lines).encode(), Receipt(len(lines), rejected)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        return error


def signal(record: Record) -> Record:
    """Only the six columns are kept. Whether their values make sense is for the day's checks to say."""
    if not record.keys() <= _NAMES:
        record = {_COLUMNS[own]: value for name, value in record.items() if (own := key(name)) in _COLUMNS}
    if lacking := [name for name in ("query_id", "type") if record.get(name) in (None, "")]:
        raise ValueError(f"it has no {' or '.join(lacking)}")
    if "target" not in record and KINDS.get(str(record["type"])) != "feedback":
        raise ValueError("it has no target")
    return _timed(record)


def ubi(record: Record) -> Record | None:
    if any(field in record for field in _UBI_FIELDS):
        # With a `target` as well, the whole spool would be read as the five columns.
        return _timed({name: value for name, value in record.items() if key(name) != "target"})
    if record.keys() & {"index", "create"}:
        return None  # A bulk file's action line.
    raise ValueError("it is neither a UBI query, with user_query, nor an event, with action_name")


def _timed(record: Record) -> Record:
    return record if record.get("timestamp") else record | {"timestamp": datetime.now(UTC).isoformat()}
