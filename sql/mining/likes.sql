-- One row per (query, document): the users whose click on it stood.
select term, doc_id, count(distinct visitor) as users
from successes
join attempts using (day, query_id)
where term is not null
group by term, doc_id
