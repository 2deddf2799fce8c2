"""The same job as one DuckDB query that checks and keeps nothing: near the limit of the machine."""

import sys

import duckdb

JOB = """
with signals as materialized (select query_id, type, target from read_csv($log, all_varchar = true)),
clicks as (select query_id, list(distinct target) as clicked from signals where type = 'click' group by all),
searches as (
    select lower(trim(queries.target)) as query, string_split(lists.target, ',') as docs, clicked
    from clicks
    join (from signals where type = 'query') as queries using (query_id)
    join (from signals where type = 'results') as lists using (query_id)
),
examined as (
    select query, clicked, unnest(docs[:list_max([list_position(docs, doc) for doc in clicked])]) as doc_id
    from searches
)
select query, doc_id, count_if(list_contains(clicked, doc_id)) as clicks, count(*) as examines,
    (clicks + 15) / (examines + 35) as grade
from examined
group by query, doc_id
"""

duckdb.execute(f"copy ({JOB}) to $out", {"log": sys.argv[1], "out": sys.argv[2]})
