-- One row: the ids that do not name one search, the queries under them, and the worst as examples.
select
    count(*) as ids,
    coalesce(sum(queries), 0) as queries,
    coalesce(min_by({subject: text, note: fault || ' the id ' || query_id}, (-queries, query_id), $examples), [])
        as examples
from faulty_ids
