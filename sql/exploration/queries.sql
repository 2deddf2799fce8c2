-- One row per query that may get candidates: the most searched, among those that several users typed.
-- The release holds their text, and what few typed may be private.
select query, count(*) as searches
from searches
where sort is null and query in (select query from judgments)
group by query
having count(distinct user_id) >= 3
order by searches desc, query
limit $most
