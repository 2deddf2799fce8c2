-- One row per click, and whether it counts under the policy. Deeper events only confirm or contradict a click.
with followed as (
    select
        day,
        query_id,
        doc_id,
        min(rank) as rank,
        bool_or(type = 'click') as clicked,
        bool_or(type in ('add_to_cart', 'purchase', 'thumbs_up', 'copy') or (type = 'dwell' and value >= $long_dwell))
            as confirmed,
        bool_or(type = 'thumbs_down' or (type = 'dwell' and value < $short_dwell)) as contradicted
    from actions
    where doc_id is not null
    group by day, query_id, doc_id
)
select day, query_id, doc_id, rank, case $policy
    when 'any' then true
    when 'confirmed' then confirmed
    else confirmed or not contradicted
end as counts
from followed
where clicked
