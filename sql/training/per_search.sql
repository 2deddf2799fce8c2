-- One row per result of a search with a success: the top ones, and any success below them.
-- `stage` is 0 for one that was only shown. A head query gives only so many searches.
with chosen as (
    select *, string_split(results, chr(9)) as docs
    from kept
    semi join successes using (day, query_id)
    qualify row_number() over (partition by query order by lot, day) <= $most
),
numbered as (select *, row_number() over (order by query, lot, day) as search from chosen),
entries as (select *, unnest(list_distinct(docs)) as doc_id from numbered),
ranked as (select *, array_position(docs, doc_id) as rank from entries where doc_id <> '')
select search, query, doc_id, rank, coalesce(stage, 0) as stage, propensity, segment, ts, user_id
from ranked
join ranks using (rank)
left join successes using (day, query_id, doc_id, rank)
where rank <= $top or stage > 0
order by search, rank
