-- One row per search that training reads: one for each user and query, so that nobody votes twice.
select day, query_id, ts, user_id, query, results, segment, md5(query_id) as lot
from searches
where sort is null and results <> ''
qualify row_number() over (
    partition by query, user_id, case when user_id is null then query_id end order by lot, day
) = 1
