-- One row per result of a search with a success: the top ones, and any success below them.
-- `stage` is 0 for shown, 1 for a click, 2 for a cart and 3 for a purchase. A head query gives only so many searches.
with successes as (
    select day, query_id, doc_id, max(case type when 'purchase' then 3 when 'add_to_cart' then 2 else 1 end) as stage
    from reactions
    join actions using (day, query_id, doc_id)
    where counts
    group by all
),
chosen as (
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
left join successes using (day, query_id, doc_id)
where rank <= $top or stage > 0
order by search, rank
