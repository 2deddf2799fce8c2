-- One row per result of one part of `contested_pages`, in the order that pins go over. `key` is as in the override.
with pages as (
    select query, segment, concat_ws(chr(9), query, nullif(segment, '')) as key, pinned, string_split(docs, chr(9)) as docs
    from contested_pages
    where part = $part
),
judged as (
    select * from contested_judgments where part = $part
),
overall as not materialized (
    select * from judged where segment is null
),
ranked as (
    select key, array_position(docs, doc_id) as position, doc_id,
        -- A list that holds the live pins does not say where they came from, so they count as from below it.
        case when pinned and clicks > 0 then $depth + place end as moved_from
    from (select key, query, pinned, docs, unnest(list_distinct(list_slice(docs, 1, $depth))) as doc_id from pages) as entries
    left join live using (key, doc_id)
    left join overall using (query, doc_id)
    where doc_id <> ''
),
-- A live pin or an explored candidate may rank below the first page. While users click it, it contends.
outsiders as (
    select key, query, doc_id, place from pages join live using (key)
    union all
    select pages.key, query, doc_id, $depth + place from pages join live on live.key = pages.query
    union all
    select key, query, doc_id, null from pages join explored using (query)
),
lifted as (
    select key, doc_id,
        2 * $depth + row_number() over (partition by key order by min(place) nulls last, min(grade) desc, doc_id) as position
    from outsiders
    join overall using (query, doc_id)
    anti join ranked using (key, doc_id)
    where clicks > 0
    group by key, doc_id
),
graded as (
    select pages.query, key, position, coalesce(moved_from, position) as rank, contenders.doc_id,
        coalesce(own.grade, overall.grade) as grade, coalesce(own.variance, overall.variance) as variance,
        coalesce(overall.clicks, 0) as clicks
    from (select * from ranked union all select key, position, doc_id, null from lifted) as contenders
    join pages using (key)
    left join overall on overall.query = pages.query and overall.doc_id = contenders.doc_id
    left join judged as own on own.query = pages.query and own.segment = pages.segment and own.doc_id = contenders.doc_id
)
select key, doc_id, rank, clicks, grade, variance
from graded
qualify $named or bool_or(rank > 1 and clicks > 0) over (partition by key)
order by query, key, position
