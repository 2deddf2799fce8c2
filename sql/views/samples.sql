-- One row per signal or search behind one of a day's failed measures, a few at most. User ids are left out.
with aside as (
    select reason, query_id, ts, type, target, reason in ('orphan', 'no_list', 'missing_query_id', 'missing_target', 'not_shown')
        and type not in ('click', 'thumbs_up', 'thumbs_down', 'copy', 'regenerate') as is_no_response
    from set_aside
    where list_contains($reasons::varchar[], reason) or $measure = 'searches'
),
samples as (
    select reason, query_id, ts, type, target from aside where $measure not in ('unjoined', 'not_shown') or not is_no_response
    union all
    select case when results is null then 'no list' when results = '' then 'empty list' else 'arrived' end, query_id, ts, 'query', query
    from searches
    where case $measure
        when 'unlisted' then results is null
        when 'empty_lists' then results = ''
        else $measure in ('volume_share', 'share_after_gap', 'responses')
    end
    limit $most
)
select reason, left(query_id, 60) as query_id, strftime(ts, '%H:%M:%S') as "time", left(type, 40) as type,
    left(replace(target, chr(9), ','), 120) as target
from samples
order by all
