-- One row: what the affinities suite checks.
select
    count(*) as affinities,
    count(distinct user_id) as users,
    count(*) filter (where user_id is null) as fallback,
    count(*) filter (where not coalesce(doc_id <> '' and score > 0 and score <= 1, false)) as incomplete
from affinities
