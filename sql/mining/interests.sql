-- One row per (user, document) that the user reacted to before `$end`.
-- Repeats add nothing. `strength` is negative where the user's last word on the document was against it.
with events as (
    select user_id, doc_id, actions.ts, type, case type
        when 'purchase' then 4 when 'add_to_cart' then 2 when 'thumbs_up' then 2 when 'copy' then 2 else 1
    end as strength, type in ('return', 'thumbs_down') as against
    from actions
    join searches using (day, query_id)
    -- A purchase is stored with its search's day, and can be later than the end.
    where user_id is not null and doc_id is not null and actions.ts < $end
        and type in ('click', 'play', 'add_to_cart', 'purchase', 'thumbs_up', 'copy', 'return', 'thumbs_down')
)
select
    user_id,
    doc_id,
    -- Looking again at what one has returned does not take the return back.
    if(max(ts) filter (where against) >= coalesce(max(ts) filter (where strength > 1), min(ts)), -1, max(strength))
        as strength,
    epoch(min(ts)) as first,
    epoch(max(ts)) as last
from events
group by user_id, doc_id
