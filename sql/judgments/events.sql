-- One row per (list, rank) where anything happened: all that a click model needs of the click patterns.
-- Rank 0 holds the votes on whole answers.
with near as not materialized (
    select * from reactions where rank <= $depth
),
patterns as (
    select
        search,
        min(case when counts then nullif(rank, 0) end) as first,
        max(case when clicked then nullif(rank, 0) end) as last,
        max(nullif(rank, 0)) as lowest,
        count(case when clicked then nullif(rank, 0) end) as clicks
    from near
    group by search
),
summed as (
    select
        list,
        rank,
        cast(sum(weight) as double) as touched,
        cast(sum(case when clicked then weight else 0 end) as double) as clicks,
        cast(sum(case when counts then weight else 0 end) as double) as successes,
        cast(sum(case when rank = patterns.first then weight else 0 end) as double) as first,
        cast(sum(case when rank = patterns.last then weight else 0 end) as double) as last,
        cast(sum(case when rank = patterns.lowest then weight else 0 end) as double) as lowest,
        cast(sum(case when clicked then weight * (patterns.clicks - 1) else 0 end) as double) as companions
    from near
    join patterns using (search)
    join votes using (search)
    group by list, rank
)
select lot, summed.* from summed join lists using (list) anti join surplus_lists using (list) order by lot
