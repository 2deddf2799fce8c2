-- One row per action, used or not: its rank, and in `fate` whether it joins a logged list.
select day, query_id, type, rank, true as first, 'listed' as fate from actions
union all
select
    day,
    query_id,
    type,
    case when set_aside.reason = 'bot' and target <> '' then list_position(string_split(results, chr(9)), target) end,
    set_aside.reason <> 'repeat' and row_number() over (partition by day, query_id, type, target order by ts) = 1,
    case
        when set_aside.reason in ('repeat', 'reused_id') and (results is not null or set_aside.reason = 'repeat')
            then 'listed'
        when rejected_searches.reason is null then set_aside.reason
        when results is null then 'no_list'
        when target = '' or list_contains(string_split(results, chr(9)), target) then 'listed'
        else 'not_shown'
    end
from set_aside
left join rejected_searches using (day, query_id)
where type in (select name from types where kind in ('action', 'feedback'))
    and set_aside.reason in (
        'repeat', 'bot', 'reused_id', 'empty_query', 'not_shown', 'no_list', 'orphan', 'missing_query_id', 'missing_target'
    )
