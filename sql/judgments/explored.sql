-- One row per (query, document) that exploration brought onto a page from below it.
select distinct query, doc_id
from (
    select query, engine_results, unnest(string_split(results, chr(9))) as doc_id
    from searches
    where explore is not null and engine_results <> ''
) as entries
where doc_id <> '' and not array_contains(string_split(engine_results, chr(9)), doc_id)
