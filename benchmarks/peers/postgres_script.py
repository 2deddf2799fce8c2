"""The same job in the Postgres that CLICKLOOP_TEST_POSTGRES names. It checks nothing, and commits nothing."""

import os
import sys
from pathlib import Path

import psycopg2

LOAD = """
set work_mem = '512MB';
create unlogged table bench_signals (query_id text collate "C", ts timestamptz, user_id text, type text,
    target text collate "C")
"""
JOB = """
with clicks as (
    select query_id, array_agg(distinct target) as clicked from bench_signals where type = 'click' group by 1
),
searches as materialized (
    select lower(trim(queries.target)) as query, string_to_array(lists.target, ',') as docs, clicked
    from clicks
    join bench_signals as queries using (query_id)
    join bench_signals as lists using (query_id)
    where queries.type = 'query' and lists.type = 'results'
),
counted as (
    select query, doc_id, count(*) filter (where doc_id = any(clicked)) as clicks, count(*) as examines
    from searches,
        unnest(docs[:(select max(array_position(docs, doc)) from unnest(clicked) as doc)]) as doc_id
    group by 1, 2
)
select *, (clicks + 15.0) / (examines + 35) as grade from counted
"""

connection = psycopg2.connect(os.environ["CLICKLOOP_TEST_POSTGRES"])
with connection.cursor() as cursor, Path(sys.argv[1]).open("rb") as log, Path(sys.argv[2]).open("wb") as out:
    cursor.execute(LOAD)
    cursor.copy_expert("copy bench_signals from stdin (format csv, header, freeze)", log, 1 << 20)
    cursor.execute("analyze bench_signals")
    cursor.copy_expert(f"copy ({JOB}) to stdout (format csv, header)", out)
connection.close()
