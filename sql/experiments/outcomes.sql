-- One row per search that could be analysed, with how it ended.
-- `metric` is the reciprocal rank of its first uncontradicted click, or 1 for a RAG answer that was liked.
with reacted as (
    select
        day,
        query_id,
        max(case when counts then 1 / cast(coalesce(rank, 1) as double) end) as metric,
        count(case when clicked or (doc_id is null and contradicted) then 1 end) as clicks,
        count(case when (clicked or doc_id is null) and contradicted then 1 end) as negatives,
        count(case when (clicked or doc_id is null) and followed_up then 1 end) as followed_up
    from reactions
    group by day, query_id
),
bought as (
    select day, query_id, count(*) as purchases, sum(cast(value as decimal(18, 3))) as revenue
    from actions
    where type = 'purchase'
    group by day, query_id
)
select
    day, user_id, query, segment, results, engine_results, exposure, explore, holdback,
    coalesce(metric, 0) as metric,
    coalesce(clicks, 0) as clicks,
    coalesce(negatives, 0) as negatives,
    coalesce(followed_up, 0) as followed_up,
    coalesce(purchases, 0) as purchases,
    cast(coalesce(revenue, 0) as double) as revenue
from searches
left join reacted using (day, query_id)
left join bought using (day, query_id)
where sort is null
