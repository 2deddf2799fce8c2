-- One row per line of JSON. Broken lines keep no text, which could hold an IP address.
with checked as (
    select
        c0,
        coalesce(_problem, case
            -- Only a line with that many brackets can be too deep, and counting them is cheap.
            when strlen(c0) - strlen(replace(replace(c0, '{', ''), '[', '')) > getvariable('max_json_depth')
                then if(json_depth(c0) > getvariable('max_json_depth'), 'too_deep', null)
        end, if(starts_with(ltrim(c0), '{') and json_valid(c0), null, 'malformed')) as _problem
    from lines
    where _problem is not null or regexp_matches(c0, '\S')
)
select
    -- Dumps of an OpenSearch index wrap each record.
    case
        when _problem is not null then null
        when contains(c0, '"_source"') then coalesce((c0 -> '_source')::varchar, c0)
        else c0
    end as json,
    _problem,
    null::varchar as _text
from checked
