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
graded as (
    select query, rank, doc_id, grade, variance, coalesce(clicks, 0) as clicks
    from ranked
    left join (select * from judgments where segment is null) as overall using (query, doc_id)
)
select * from graded
qualify $query is not null or bool_or(rank > 1 and clicks > 0) over (partition by query)
order by query, rank
