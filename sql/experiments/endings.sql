-- One row per search that drew a reaction, with how it ended.
-- `metric` is the reciprocal rank of its first uncontradicted click, or 1 for a RAG answer that was liked.
with reacted as (
    select
        search,
        max(case when counts then 1 / cast(greatest(rank, 1) as double) end) as metric,
        cast(count(case when clicked or (rank = 0 and contradicted) then 1 end) as integer) as clicks,
        cast(count(case when (clicked or rank = 0) and contradicted then 1 end) as integer) as negatives,
        cast(count(case when (clicked or rank = 0) and followed_up then 1 end) as integer) as followed_up
    from reactions
    group by search
),
bought as (
    select hash(day, digest(query_id)) as search, cast(count(*) as integer) as purchases,
        cast(sum(cast(value as decimal(18, 3))) as double) as revenue
    from actions
    where type = 'purchase'
    group by all
)
select * from reacted left join bought using (search)
