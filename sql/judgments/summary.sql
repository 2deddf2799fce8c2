-- One row: what the judgments suite checks.
select
    count(*) as judgments,
    count(distinct query) as queries,
    count(distinct segment) as segments,
    count(*) - count(distinct (query, segment, doc_id)) as repeated,
    count(*) filter (where not coalesce(query <> '' and doc_id <> '' and isfinite(grade) and isfinite(variance), false))
        as incomplete,
    count(*) filter (where not coalesce(clicks between 0 and examines, false)) as impossible,
    min(grade) filter (where isfinite(grade)) as lowest_grade,
    max(grade) filter (where isfinite(grade)) as highest_grade,
    min(variance) filter (where isfinite(variance)) as lowest_variance
from judgments
