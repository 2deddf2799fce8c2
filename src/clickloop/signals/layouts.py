"""Turns a file's own columns into the view `signal_text`: our six columns, as text."""

import json
from collections.abc import Sequence

from clickloop.errors import BadInput
from clickloop.settings.signals import ColumnMapping
from clickloop.store.delimited import key
from clickloop.store.reading import Table
from clickloop.store.sql import Sql, string

UBI_FIELDS = ("user_query", "action_name")
FIVE = ("query_id", "timestamp", "user_id", "type", "target")

# Only for finding the header line and for drafting a mapping. Nothing is read on a guess.
_LIKELY = {
    "query_id": "query_id search_id request_id qid sess_id session_id",
    "timestamp": "timestamp time ts datetime date event_time created_at signal_time",
    "user_id": "user_id user visitor_id visitor client_id customer_id uid",
    "type": "type event event_type event_name action",
    "target": "target object item payload",
    "query": "query search_term search_query keywords q term",
    "results": "results result_ids hits shown doc_ids",
    "doc_id": "doc_id clicked_doc_id document_id product_id item_id sku",
    "rank": "rank position pos",
    "click": "clicked click clicks clicked_ids is_click",
}


def expected_names(mappings: Sequence[ColumnMapping]) -> list[str]:
    return [*" ".join(_LIKELY.values()).split(), *(name for mapping in mappings for name in needs(mapping))]


def arrange(sql: Sql, table: Table, mappings: Sequence[ColumnMapping]) -> None:
    if table.is_json and any(map(table.has, UBI_FIELDS)) and not _fitting(table, mappings):
        layout = "ubi"
    else:
        mapping = choose(table, mappings)
        _map(sql, table, mapping)
        layout = "per_search" if mapping.results else "per_result" if mapping.doc_id else "per_signal"
    sql.view(f"ingest/{layout}")
    sql.db.execute(f"create or replace view signal_text as from {layout}")


def choose(table: Table, mappings: Sequence[ColumnMapping]) -> ColumnMapping:
    """The first mapping that fits the columns, else our own five."""
    if not (fitting := _fitting(table, mappings)):
        raise BadInput(_unknown_layout(table, mappings))
    return fitting[0]


def _fitting(table: Table, mappings: Sequence[ColumnMapping]) -> list[ColumnMapping]:
    return [mapping for mapping in (*mappings, ColumnMapping()) if all(map(table.has, needs(mapping)))]


def needs(mapping: ColumnMapping) -> list[str]:
    named = mapping.model_dump(include=mapping.model_fields_set - {"query_id", "day", "actions"})
    usual = {"timestamp": not mapping.day, **dict.fromkeys(("user_id", "type", "target"), not mapping.query)}
    fields = {name: name for name, needed in usual.items() if needed} | named
    return [*mapping.query_id, *fields.values(), *mapping.actions.values()]


def _map(sql: Sql, table: Table, mapping: ColumnMapping) -> None:
    fields = ("timestamp", "user_id", "type", "target", "query", "segment", "results", "doc_id", "rank")
    columns = {field: table.column(getattr(mapping, field)) for field in fields}
    columns["query_id"] = " || ':' || ".join(map(table.column, mapping.query_id))
    columns["value"] = table.column(mapping.value or "value")
    if mapping.day:
        columns["timestamp"] = string(mapping.day.isoformat())
    cells = (
        f"{{'type': {string(type_)}, 'cell': {table.column(name)}}}"
        for type_, name in mapping.actions.items()
    )
    columns["actions"] = f"[{', '.join(cells)}]::struct(type varchar, cell varchar)[]"
    selected = ", ".join(f'{column} as "{field}"' for field, column in columns.items())
    sql.db.execute(f"create or replace view mapped as select {selected}, _problem, _text from raw")


def _unknown_layout(table: Table, mappings: Sequence[ColumnMapping]) -> str:
    lacks = ([name for name in needs(one) if not table.has(name)] for one in (*mappings, ColumnMapping()))
    lacking = min(lacks, key=len)
    found = ", ".join(name[:40] for name in table.names[:30]) or "none"
    return (
        f"{table.path} lacks the column {', '.join(lacking)}. Its columns are: {found}.\n"
        f"Signals need {', '.join(FIVE)}. To read other columns, complete this in the settings:\n\n"
        + "\n".join(_draft(table.names))
    )


def _draft(names: Sequence[str]) -> list[str]:
    own = {key(name): name for name in names}
    guess = {
        field: json.dumps(next((own[key(name)] for name in likely.split() if key(name) in own), "?"))
        for field, likely in _LIKELY.items()
    }
    known = {field for field, name in guess.items() if name != '"?"'}
    if "query" not in known:
        return ["[[signals.mappings]]", *(f"{field} = {guess[field]}" for field in FIVE)]
    if key(guess["query_id"]).startswith("sess"):  # A session holds several searches.
        guess["query_id"] = f"[{guess['query_id']}, {guess['query']}]"
    shape = ["doc_id", "rank"] if "rank" in known else ["results"]
    fields = ["query_id", *sorted(known & {"timestamp", "user_id"}), "query", *shape]
    undated = [] if "timestamp" in known else ["day = 2026-01-01  # The file has no times: give its day."]
    lines = [f"{field} = {guess[field]}" for field in fields]
    return ["[[signals.mappings]]", *lines, *undated, f"actions = {{ click = {guess['click']} }}"]
