-- One row per signal about a document: its rank in its search, or in `reason` why it is not used.
with ranked as (
    select
        acts.day, acts.query_id, acts.ts, acts.user_id, type, target, value, source, surplus,
        joined.ts is null as orphan,
        results is null as unlisted,
        case when target <> '' then nullif(array_position(string_split(results, chr(9)), target), 0) end as rank
    from (select * from marked where kind in ('action', 'feedback', 'shown')) as acts
    left join joined on acts.day = joined.day and acts.query_id = joined.query_id
)
select day, query_id, ts, user_id, type, target, value, source, rank, case
    when surplus = 'duplicate' then surplus
    when orphan then 'orphan'
    when rejected.reason is not null then rejected.reason
    when unlisted then 'no_list'
    when rank is null and target <> '' then 'not_shown'
    else surplus
end as reason
from ranked
left join rejected using (day, query_id)
