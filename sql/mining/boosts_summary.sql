-- One row: what the boosts suite checks.
select
    count(*) as boosts,
    count(*) - count(distinct (query, doc_id)) as repeated,
    count(*) filter (where not coalesce(query <> '' and doc_id <> '' and isfinite(boost), false)) as incomplete,
    coalesce(avg(cast(boost < 0 as int)), 0) as negative_share
from boosts
