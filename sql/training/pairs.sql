-- One row per shown (query, document), with the clicks `expected` and the `looks` likely at its ranks.
-- Sums are of whole millionths, so the order of the rows cannot change them.
select
    query,
    doc_id,
    min(rank) as best_rank,
    sum(shown)::double as shown,
    sum(clicks)::double as clicks,
    sum(shown * odd::int)::double as odd_shown,
    sum(clicks * odd::int)::double as odd_clicks,
    sum(shown * (usual * 1e6)::bigint) / 1e6 as expected,
    sum(shown * (propensity * 1e6)::bigint) / 1e6 as looks
from tallies
join ranks using (rank)
group by query, doc_id
having sum(shown) > 0
