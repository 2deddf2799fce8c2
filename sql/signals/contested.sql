-- One row per usable signal that shares its slot with another. `surplus` is null for the one that is kept.
with crowded as (
    select slot from typed where reason is null group by slot having count(*) > 1
),
rivals as (
    select * from typed where reason is null and slot in (select slot from crowded)
),
renderings as (
    select distinct day, query_id, target from rivals where kind = 'list'
),
acted_on as (
    select renderings.day, renderings.query_id, renderings.target, count(distinct acts.target) as acted_on
    from renderings
    join typed as acts on renderings.day = acts.day and renderings.query_id = acts.query_id
    where acts.reason is null and acts.kind in ('action', 'feedback')
        and array_contains(string_split(renderings.target, chr(9)), acts.target)
    group by renderings.day, renderings.query_id, renderings.target
),
texts as (
    select day, query_id, ts, target,
        first_value(target) over (partition by day, query_id order by ts desc, target desc) as final
    from rivals
    where type = 'query'
),
retyped as (
    select day, query_id, max(ts) as last_other_text from texts where target <> final group by day, query_id
),
copies as (
    select
        rivals.*,
        kind = 'list' and coalesce(ts > last_other_text, false) as for_final_text,
        case when kind = 'list' then coalesce(acted_on.acted_on, 0) end as acted_on,
        row_number() over (partition by day, query_id, ts, user_id, type, target, value order by source) as copy
    from rivals
    left join acted_on using (day, query_id, target)
    left join retyped using (day, query_id)
),
ranked as (
    select *, row_number() over (
        partition by
            day,
            query_id,
            case when kind = 'query' then kind else type end,
            case when kind in ('action', 'feedback', 'shown') then target end,
            case when kind = 'list' then floor(coalesce(value, 0)) end
        order by
            type,
            for_final_text desc,
            -- Of re-rendered lists, the one that the user acted on; else the last that showed anything.
            acted_on desc,
            target = '',
            -- The text as finally typed, the last change to a cart, the longest dwell, and the first of any other action.
            case when kind in ('query', 'list') or type in ('add_to_cart', 'remove_from_cart') then ts end desc,
            case when type = 'dwell' then value end desc,
            ts, target desc, value, user_id, copy
    ) as place
    from copies
)
select day, query_id, ts, user_id, type, kind, target, value, source, reason, slot, case
    when copy > 1 then 'duplicate'
    when place > 1 and kind in ('query', 'list', 'context') then 'superseded'
    when place > 1 then 'repeat'
end as surplus
from ranked
