-- One row: the examines behind the judgments, and the thin ones with an extreme grade.
with marked as (
    select *, examines > 0 and examines <= $thin
        and (grade >= $highest or coalesce(abs(grade - $prior_mean::double) > $furthest, false)) as extreme
    from judgments
    where segment is null
)
select
    count(*) as judgments,
    median(examines) as median_examines,
    count(*) filter (where examines <= $thin) as thin,
    count(*) filter (where extreme) as extreme,
    [
        count(*) filter (where examines <= 1),
        count(*) filter (where examines > 1 and examines <= 5),
        count(*) filter (where examines > 5 and examines <= 20),
        count(*) filter (where examines > 20 and examines <= 100),
        count(*) filter (where examines > 100)
    ] as bands,
    coalesce(min_by(
        {subject: query, note: format('{} has grade {:.2f} from {:.3g} of {:.3g} examines', doc_id, grade, clicks, examines)},
        (-grade, query, doc_id), $examples
    ) filter (where extreme), []) as examples
from marked
