-- One row per search with logged impressions: nothing below this rank was on screen.
select hash(day, digest(query_id)) as search, max(rank) as reach
from actions
semi join (select day, query_id from actions where type = 'impression' and not $textbook) as impressed using (day, query_id)
group by all
