-- One row per rank: the searches that showed a result there, and those that clicked it.
with pages as (
    select strlen(results) - strlen(ltrim(results, chr(9))) as skipped, len(string_split(results, chr(9))) as last,
        count(*) as searches
    from logged
    where results <> ''
    group by all
),
clicks as (
    select rank, count(*) as clicks from acted where type = 'click' and first group by rank
)
select coalesce(sum(searches), 0) as shown, coalesce(min(clicks), 0) as clicks
from range(1, least($deepest, (select coalesce(max(last), 0) from pages)) + 1) as ranks (rank)
left join pages on rank > skipped and rank <= last
left join clicks using (rank)
group by rank
order by rank
