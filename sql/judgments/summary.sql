-- One row: what the judgments suite checks.
with checked as (
    select *, coalesce(abs(grade) < 1e300, false) as has_grade, coalesce(abs(variance) < 1e300, false) as has_variance
    from judgments
)
select
    count(*) as judgments,
    count(distinct query) as queries,
    count(distinct segment) as segments,
    count(*) - (select count(*) from (select distinct query, segment, doc_id from judgments) as pairs) as repeated,
    count(*) filter (where not coalesce(query <> '' and doc_id <> '' and has_grade and has_variance, false)) as incomplete,
    count(*) filter (where not coalesce(clicks between 0 and examines, false)) as impossible,
    min(grade) filter (where has_grade) as lowest_grade,
    max(grade) filter (where has_grade) as highest_grade,
    min(variance) filter (where has_variance) as lowest_variance
from checked
