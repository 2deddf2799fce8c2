-- One row per signal about a document of a search: its rank there, or in `reason` why it is not used.
with ranked as (
    select
        marked.day, marked.query_id, marked.ts, marked.user_id, type, kind, target, value, source, surplus,
        results is null as unlisted,
        case when target <> '' then nullif(array_position(string_split(results, chr(9)), target), 0) end as rank
    from marked
    join searches using (day, query_id)
    where kind in ('action', 'feedback', 'shown')
)
select day, query_id, ts, user_id, type, target, value, source, rank, case
    when surplus = 'duplicate' then surplus
    when unlisted then 'no_list'
    when rank is null and target <> '' then 'not_shown'
    else surplus
end as reason
from ranked
