-- One row per signal, as stored. A row that cannot be used says why in `problem`, and keeps what it had.
with cleaned as (
    select
        nullif(stripped(query_id), '') as query_id,
        nullif(stripped("timestamp"), '') as written_time,
        nullif(stripped(user_id), '') as user_id,
        nullif(as_key(type), '') as type,
        nullif(stripped(target), '') as target,
        as_number(value) as value,
        _problem,
        _text
    from signal_text
),
-- Each step passes null to a slow expression wherever it is not needed, since DuckDB may evaluate every branch.
sorted as (
    select
        *,
        iso_time(written_time) as iso,
        -- An unknown type may later be mapped to a list.
        if(list_contains(getvariable('plain_types'), type), null, coalesce(target, '')) as list_text
    from cleaned
    where not (query_id is null and written_time is null and user_id is null and type is null and target is null
        and _problem is null)
),
split as (
    select *, if(iso is null, written_time, null) as odd_time, tabbed(list_text) as loose_docs from sorted
),
parsed as (
    select *, coalesce(iso, other_time(odd_time)) as any_time, tight(loose_docs) as docs from split
),
checked as (
    select
        *,
        if(any_time between timestamp '1000-01-01' and timestamp '9000-01-01', any_time, null) as ts,
        coalesce(_problem, case
            when from_spreadsheet(query_id) or from_spreadsheet(user_id) or from_spreadsheet(odd_time)
                or (type <> 'query' and from_spreadsheet(target)) then 'spreadsheet_number'
            when ts is null and has_slashes(odd_time) and getvariable('date_order') is null then 'ambiguous_date'
            when ts is null then 'bad_timestamp'
            when query_id is null then 'missing_query_id'
            when type is null then 'missing_type'
            when contains(target, chr(65533)) or contains(query_id, chr(65533)) or contains(user_id, chr(65533))
                then 'not_utf8'
            when if(strlen(docs) >= getvariable('max_list'), len(string_split(docs, chr(9))), 0) > getvariable('max_list')
                then 'list_too_long'
        end) as problem
    from parsed
)
select
    ts::date as part,
    ts::date as day,
    query_id,
    ts,
    user_id,
    type,
    case
        when problem is not null then left(coalesce(_text, target), 1000)
        when docs is null or not list_contains(getvariable('list_types'), type) then target
    end as target,
    if(problem is null, docs, null) as docs,
    value,
    problem,
    -- What a person needs to find the fault.
    case
        when problem = 'spreadsheet_number' then [cell for cell in [query_id, user_id, written_time, target] if from_spreadsheet(cell)][1]
        when ts is null then left(coalesce(written_time, _text), 100)
    end as fault,
    getvariable('source')::varchar as source
from checked
