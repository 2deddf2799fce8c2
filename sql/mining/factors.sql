-- One row per (query, document) among the query's strongest boosts: what its text score is multiplied by.
with scaled as (
    select query, doc_id, boost, round(pow($max_factor, boost / (max(abs(boost)) over (partition by query) + $damping)), 4) as raw
    from boosts
    -- These go into the release, and searches without an id may all be one person's.
    where query in (select query from typed where users >= $min_users)
)
select query, doc_id, least(greatest(raw, 1 / $max_factor), $max_factor) as factor
from scaled
where raw <> 1
qualify row_number() over (partition by query order by abs(boost) desc, doc_id) <= $documents
order by query, boost desc, doc_id
