-- One row per list that came in pieces: as pages, or as single shown documents where no list was logged.
-- A rank that nothing was logged for is left empty, so that every other rank stays true.
with paged as (
    select distinct day, query_id, type from marked where kind = 'list' and surplus is null and value >= 1
),
pages as (
    select day, query_id, type, cast(floor(coalesce(value, 0)) as bigint) as skipped, string_split(target, chr(9)) as docs
    from marked
    semi join paged using (day, query_id, type)
    where surplus is null
),
paged_docs as (
    select distinct day, query_id, type, skipped + array_position(docs, doc) as position, doc
    from (select *, unnest(docs) as doc from pages) as entries
    where doc <> ''
),
singles as (
    select day, query_id, target as doc, min(value) as position, min(ts) as ts
    from marked
    anti join (select day, query_id from marked where type = 'results' and target <> '') as listed using (day, query_id)
    where kind = 'shown' and surplus is null
    group by day, query_id, target
),
numbered as (
    select
        *,
        row_number() over (partition by day, query_id, position order by ts, doc) as page,
        count(*) over (partition by day, query_id, position, ts) > 1 as tied
    from singles
),
-- Positions may count from 0 or 1. Where they restart on each page, only their order is used.
single_docs as (
    select day, query_id, 'results' as type, doc, case
        when bool_and(page = 1 and coalesce(position between 0 and $max_list, false)) over search
            then cast(floor(position) as bigint) + case when min(position) over search < 1 then 1 else 0 end
        else row_number() over (partition by day, query_id order by page, position, ts, doc)
    end as position
    from numbered
    window search as (partition by day, query_id)
    -- With neither positions nor times to order them by, there is no list.
    qualify not bool_or(tied) over (partition by day, query_id)
),
placed as (
    select day, query_id, type, position, doc,
        lag(position) over (partition by day, query_id, type order by position, doc) as previous
    from (
        select day, query_id, type, position, doc from paged_docs
        union all
        select day, query_id, type, position, doc from single_docs
    ) as docs
)
select day, query_id, type, string_agg(
    repeat(chr(9), case when previous is null then position - 1 else greatest(position - previous, 1) end) || doc,
    '' order by position, doc
) as docs
from placed
group by day, query_id, type
