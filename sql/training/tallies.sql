-- One row per (query, document, rank) on odd days and on even days: how often it was shown, and was a success.
with dated as (select *, (day - date '1970-01-01') % 2 = 1 as odd from kept),
lists as (
    select query, odd, list_slice(string_split(results, chr(9)), 1, $depth) as docs, count(*) as shown
    from dated
    group by query, odd, results
),
entries as (select query, odd, shown, docs, unnest(list_distinct(docs)) as doc_id from lists),
tallied as (
    select query, doc_id, array_position(docs, doc_id) as rank, odd, shown, 0 as clicks from entries where doc_id <> ''
    union all
    select query, doc_id, rank, odd, 0, 1 from successes join dated using (day, query_id) where rank <= $depth
)
select query, doc_id, rank, odd, sum(shown)::bigint as shown, sum(clicks)::bigint as clicks
from tallied
group by all
