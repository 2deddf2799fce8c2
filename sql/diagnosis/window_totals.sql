-- One row: the window's searches and segments, and the clicks that only a cart or purchase confirms.
with followed as (
    select
        bool_or(type in ('add_to_cart', 'purchase')) as converted,
        bool_or(type in ('thumbs_up', 'copy') or (type = 'dwell' and value >= $long_dwell)) as engaged
    from actions
    where doc_id is not null
    group by day, query_id, doc_id
    having bool_or(type = 'click')
)
select
    (select count(*) from windowed) as searches,
    (select count(distinct segment) from windowed) as segments,
    count(*) filter (where converted or engaged) as confirmed,
    count(*) filter (where converted and not engaged) as converted
from followed
