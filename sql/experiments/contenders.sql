-- One row per result in the engine's order, for each query where a result below the top has a click.
with ranked as (
    select query, array_position(docs, doc_id) as rank, doc_id
    from (
        select query, docs, unnest(list_distinct(list_slice(docs, 1, $depth))) as doc_id
        from (select query, string_split(docs, chr(9)) as docs from orders) as lists
    ) as entries
    where doc_id <> ''
),
graded as (
    select query, rank, doc_id, grade, variance, coalesce(clicks, 0) as clicks
    from ranked
    left join judgments using (query, doc_id)
)
select * from graded
qualify bool_or(rank > 1 and clicks > 0) over (partition by query)
order by query, rank
