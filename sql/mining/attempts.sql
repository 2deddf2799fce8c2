-- One row per search by a user with an id. `term` is null for a query that may not be published.
select
    day,
    query_id,
    digest(user_id) as visitor,
    row_number() over (partition by user_id order by ts, query_id) as turn,
    ts,
    term,
    coalesce(results, '') = '' as empty,
    liked.query_id is not null as clicked
from searches
left join terms using (query)
left join (select distinct day, query_id from successes) as liked using (day, query_id)
where user_id is not null
