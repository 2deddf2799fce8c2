-- One row per pin that no list has held lately, with the searches for its query since a list last did.
with lists as (
    select day, query, segment, concat_ws(chr(9), results, engine_results) as docs, count(*) as searches
    from searches
    semi join pins using (query)
    -- A later page says nothing about a pin, and users who are held back get none.
    where sort is null and holdback is null and results is not null and not starts_with(results, chr(9))
    group by all
),
by_day as (
    select pins.query, pins.segment, doc_id, day, coalesce(sum(searches), 0) as searches,
        coalesce(bool_or(list_contains(string_split(docs, chr(9)), doc_id)), false) as listed
    from pins
    left join lists on lists.query = pins.query and (pins.segment is null or pins.segment = lists.segment)
    group by all
),
since_listed as (
    from by_day
    qualify not bool_or(listed) over (partition by query, segment, doc_id order by day desc)
)
select query, doc_id, max(missed)::bigint as missed
from (select query, doc_id, sum(searches) as missed from since_listed group by query, segment, doc_id)
group by query, doc_id
order by missed desc, query, doc_id
