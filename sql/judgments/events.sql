-- One row per (list, rank) where anything happened: all that a click model needs of the click patterns.
-- Rank 0 holds the votes on whole answers.
with marked as (
    select
        day,
        query_id,
        coalesce(rank, 0) as rank,
        clicked,
        counts,
        rank = min(case when counts then rank end) over search as is_first,
        rank = max(case when clicked then rank end) over search as is_last,
        rank = max(rank) over search as is_lowest,
        count(case when clicked then rank end) over search as clicks
    from reactions
    where coalesce(rank, 0) <= $depth
    window search as (partition by day, query_id)
)
select
    list,
    rank,
    cast(sum(votes.weight) as double) as touched,
    cast(sum(case when clicked then votes.weight else 0 end) as double) as clicks,
    cast(sum(case when counts then votes.weight else 0 end) as double) as successes,
    cast(sum(case when is_first then votes.weight else 0 end) as double) as first,
    cast(sum(case when is_last then votes.weight else 0 end) as double) as last,
    cast(sum(case when is_lowest then votes.weight else 0 end) as double) as lowest,
    cast(sum(case when clicked then votes.weight * (clicks - 1) else 0 end) as double) as companions
from marked
join votes using (day, query_id)
join lists using (query, segment, results, engine_results, reach, era, randomized)
group by list, rank
order by list, rank
