-- One row per signal, from UBI 1.0 to 1.3 queries and events. No other field is kept: no IP address, no browser.
with records as (
    select _problem, json_extract_string(json, [
        '$.query_id', '$.timestamp', '$.user_id', '$.client_id', '$.application', '$.action_name',
        '$.user_query', '$.message', '$.query_response_hit_ids', '$.query_response_object_ids',
        '$.event_attributes.object.object_id', '$.event_attributes.position.ordinal.index',
        '$.event_attributes.position.ordinal', '$.event_attributes.value', '$.event_attributes.dwell_time',
        '$.query_attributes.offset', '$.index', '$.create'
    ]) as f
    from raw
),
named as (
    select
        f[1] as query_id,
        f[2] as "timestamp",
        coalesce(nullif(f[3], ''), f[4]) as user_id,
        f[6] as action,
        as_key(f[6]) as action_key,
        f[7] as user_query,
        f[8] as message,
        coalesce(f[9], f[10]) as hits,
        f[11] as doc,
        case as_key(f[6])
            when 'impression' then coalesce(f[12], f[13])
            when 'dwell' then coalesce(f[14], f[15])
            else f[14]
        end as amount,
        f[16] as page_offset,
        coalesce(_problem, if(
            len(getvariable('applications')) = 0 or list_contains(getvariable('applications'), f[5])
                -- An event that names no application joins its query, if that is selected.
                or (f[5] is null and f[6] is not null),
            null,
            'other_application'
        )) as _problem
    from records
    -- A bulk file's action lines are no records.
    where coalesce(f[17], f[18]) is null or f[1] is not null
),
signals as (
    select *, unnest(case
        when action is not null or _problem is not null then [action]
        when hits is null then ['query']
        -- A response may be logged apart from its request.
        when user_query is null then ['results']
        else ['query', 'results']
    end) as type
    from named
)
select
    if(_problem is null, query_id, null) as query_id,
    "timestamp",
    if(_problem is null, user_id, null) as user_id,
    type,
    case
        when _problem is not null then null
        when action is null then if(type = 'query', user_query, hits)
        when action_key in ('search', 'onsearch', 'query') then coalesce(message, user_query)
        when action_key in ('sort', 'productsort', 'segment', 'exposure') then coalesce(doc, message)
        else doc
    end as target,
    if(action is null, if(type = 'results', page_offset, null), amount) as value,
    _problem,
    null::varchar as _text
from signals
