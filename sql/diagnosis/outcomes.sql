-- One row per search, those of bots included: what came of it.
with responded as (
    select day, query_id, bool_or(type = 'click') as clicked
    from acted
    where type = 'click' or type in (select name from types where kind = 'feedback')
    group by day, query_id
)
select
    query,
    bot,
    results is null as unlisted,
    coalesce(clicked, false) as clicked,
    clicked is not null as responded
from logged
left join responded using (day, query_id)
