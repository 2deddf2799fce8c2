-- One row per list that could have pins, or per list of one named query. Nearly all of a long tail has too little
-- evidence: to move up, a grade must be `bar` standard deviations above another of its query.
-- Whole queries are dealt into parts, so that memory holds one part's results at a time.
with hopeful as (
    select query from judgments group by query having max(grade - $bar * sqrt(variance)) >= min(grade) and max(clicks) > 0
    union
    select split_part(key, chr(9), 1) from live
)
select (dense_rank() over (order by query) - 1) // $per_part as part, *
from pages_under
where query = $query or ($query is null and query in (select query from hopeful))
