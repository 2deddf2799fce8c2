-- One row per judged query that holds the text: the query itself first, then the most searched.
select query, searches::bigint as searches
from orders
where contains(query, $text)
order by query = $text desc, searches desc, query
limit $most
