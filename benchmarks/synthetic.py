"""Large simulated logs for timing: a long tail of queries, lists of ten that vary, and some dirt."""

import sys
from pathlib import Path

import duckdb

# Every random choice is a hash of the search's number, so a log depends only on its size.
SEARCHES = """
create macro unit(n, salt) as hash(n, salt) % 1000003 / 1000003.0;
create view searches as
select n, query, ts, md5(n::varchar)::uuid::varchar as query_id,
    'u' || (hash(n, 'user') % ({size} // 4 + 1)) as user_id,
    [
        (100000 + hash(query, if(rank < 3, (rank + hash(n, 'order') % 3)::int % 3, rank)) % 900000)::varchar
        for rank in range(10)
    ] as docs
from (
    select n, floor(pow({size} / 20, unit(n, 'query')))::bigint as query,
        timestamp '2026-02-01' + to_milliseconds(n * 28 * 86400000 // {size}) as ts
    from range({size}) as numbers (n)
);
create view clicks as
select * from (select *, unnest(range(1, 11)) as rank from searches)
where unit(n, rank) < pow(unit(query, docs[rank]), 3) / rank * 0.6;
"""

SIGNALS = """
select * exclude (ts, n) from (
    select n, ts, query_id, strftime(ts, '%Y-%m-%dT%H:%M:%S.%gZ') as "timestamp", user_id, type, target
    from (
        select n, query_id, ts, user_id, 'query' as type, 'query number ' || query as target from searches
        union all select n, query_id, ts, user_id, 'results', array_to_string(docs, ',') from searches
        union all select n, query_id, ts + to_seconds(rank * 3), user_id, 'click', docs[rank] from clicks
        union all select n, query_id, ts + to_seconds(rank * 3), user_id, 'click', docs[rank]
            from clicks where n % 50 = 0
        union all select n, query_id, ts + to_days((n % 7)::int), user_id, 'purchase', docs[rank]
            from clicks where n % 31 = 0
    )
)
order by "timestamp"
"""

UBI = """
select json_object('application', 'shop', 'query_id', query_id, 'client_id', user_id, 'timestamp', ts,
    'user_query', 'query number ' || query, 'query_attributes', json_object(), 'query_response_hit_ids', docs)
from searches
union all
select json_object('application', 'shop', 'action_name', 'click', 'query_id', query_id, 'client_id', user_id,
    'session_id', user_id, 'timestamp', ts + to_seconds(rank * 3), 'message_type', 'CLICK_THROUGH',
    'event_attributes', json_object('object', json_object('object_id', docs[rank], 'object_id_field', 'sku'),
        'position', json_object('ordinal', rank),
        'ip', '192.0.2.1', 'browser', 'Mozilla/5.0 (X11; Linux x86_64)'))
from clicks
"""


def write(path: Path, searches: int) -> Path:
    """A `.csv` of five columns, or UBI as `.jsonl`. An existing file is kept."""
    if not path.exists():
        query, options = (
            (SIGNALS, "") if path.suffix == ".csv" else (UBI, ", header false, quote '', escape ''")
        )
        with duckdb.connect() as db:
            db.execute("set enable_progress_bar = false;" + SEARCHES.format(size=searches))
            db.execute(f"copy ({query}) to $out (format csv{options})", {"out": str(path)})
    return path


if __name__ == "__main__":
    write(Path(sys.argv[1]), int(sys.argv[2]))
