-- One row per result in the engine's order, for each query where a result below the top has a click,
-- or for one named query.
with ranked as (
    select query, array_position(docs, doc_id) as rank, doc_id
    from (
        select query, docs, unnest(list_distinct(list_slice(docs, 1, $depth))) as doc_id
        from (select query, string_split(docs, chr(9)) as docs from orders where $query is null or query = $query) as lists
    ) as entries
    where doc_id <> ''
),
overall as (
    select * from judgments where segment is null
),
-- The engine may rank a live pin below its first page. While users click it, it still contends.
lifted as (
    select query, $depth + place as rank, doc_id
    from live
    join overall using (query, doc_id)
    anti join ranked using (query, doc_id)
    where clicks > 0 and ($query is null or query = $query)
),
graded as (
    select query, rank, doc_id, grade, variance, coalesce(clicks, 0) as clicks
    from (select * from ranked union all select * from lifted) as contenders
    left join overall using (query, doc_id)
)
select * from graded
qualify $query is not null or bool_or(rank > 1 and clicks > 0) over (partition by query)
order by query, rank
