-- One row per query that may be published, numbered in a fixed order.
select
    cast(row_number() over (order by query) - 1 as int) as term,
    query,
    users,
    searches,
    array_to_string(regexp_extract_all(query, '\p{Nd}+'), ' ') as numbers
from typed
where users >= $min_users
