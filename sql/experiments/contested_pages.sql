-- One row per list of the named queries, or else per list that could have pins. Nearly all of a long tail has too little
-- evidence: to move up, a grade must be `bar` standard deviations above another of its query.
-- Whole queries are dealt into parts, so that memory holds one part's results at a time.
with wanted as (
    select query from named
    union
    select query from judgments where not $named
    group by query
    having max(grade - $bar * sqrt(variance)) >= min(grade) and max(clicks) > 0
    union
    select split_part(key, chr(9), 1) from live where not $named
)
select (dense_rank() over (order by query) - 1) // $per_part as part, *
from pages_under
semi join wanted using (query)
