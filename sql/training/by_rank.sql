-- One row per rank, from the first, shown or not.
select rank, coalesce(sum(shown), 0)::double as shown, coalesce(sum(clicks), 0)::double as clicks
from range(1, $depth + 1) as ranks(rank)
left join tallies using (rank)
group by rank
order by rank
