-- One row per search, with its visit and the results that its user skipped: those above the lowest click.
-- A visit ends after a gap of inactivity, and is named after its first search.
with activity as (
    select day, query_id, max(ts) as last_ts,
        max(case when type = 'click' then rank end) as last_click,
        list(distinct doc_id) filter (where type = 'click') as clicked
    from actions
    -- A purchase or return days later is no part of the visit.
    where type not in ('purchase', 'return')
    group by day, query_id
),
sequenced as (
    select searches.*, last_click, clicked,
        lag(greatest(ts, least(coalesce(last_ts, ts), ts + to_minutes($gap_minutes)))) over visitor as previous
    from searches
    left join activity using (day, query_id)
    window visitor as (partition by user_id order by ts, query_id)
),
started as (
    select *, user_id is null or previous is null or ts > previous + to_minutes($gap_minutes) as starts from sequenced
)
select
    day,
    query_id,
    ts as "timestamp",
    user_id,
    last_value(if(starts, query_id, null) ignore nulls) over (partition by user_id order by ts, query_id) as visit,
    query,
    segment,
    sort,
    string_split(nullif(results, ''), chr(9)) as results,
    list_sort(coalesce(clicked, [])) as clicked,
    [doc for doc in string_split(results, chr(9))[:coalesce(last_click, 0)] if doc <> '' and not list_contains(clicked, doc)]
        as skipped
from started
qualify $day is null or day = $day
order by ts, query_id
