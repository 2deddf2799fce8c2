-- One row: the rank correlation of grade and price among each query's well-examined documents.
-- A listed price goes before what purchases paid.
with priced as (
    select doc_id, arg_min(price, source) as price
    from (
        select doc_id, median(price) as price, 1 as source from listed where isfinite(price) group by doc_id
        union all
        select doc_id, median(value), 2 from actions where type = 'purchase' and value > 0 group by doc_id
    )
    group by doc_id
),
ranked as (
    select
        query,
        (rank() over (partition by query order by grade) - rank() over (partition by query order by grade desc))
            / count(*) over (partition by query) as grade,
        (rank() over (partition by query order by price) - rank() over (partition by query order by price desc))
            / count(*) over (partition by query) as price
    from judgments
    join priced using (doc_id)
    where segment is null and examines > $thin
    qualify count(*) over (partition by query) >= 3
)
select count(*) as pairs, count(distinct query) as queries,
    case when isfinite(corr(grade, price)) then corr(grade, price) end as correlation
from ranked
