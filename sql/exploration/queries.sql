-- One row per query that may get candidates: the most searched, among those that several users typed.
-- The release holds their text, and what few typed may be private.
select query, searches
from typed
where users >= 3 and query in (select query from judgments)
order by searches desc, query
limit $most
