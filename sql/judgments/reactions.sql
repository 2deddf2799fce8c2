-- One row per (search, rank) that its user reacted to. Rank 0 is a whole RAG answer.
-- `counts` says whether it is a success under the policy. Deeper events only confirm or contradict a click.
-- A search is known by a hash from here on, since a window's rows then fit in a fifth of the memory.
with events as (
    select
        hash(day, digest(query_id)) as search,
        coalesce(rank, 0) as rank,
        min(case when type = 'click' then ts end) as clicked_at,
        max(case when type = 'dwell' then value end) as dwell,
        -- A removal or a return takes back what it undoes.
        bool_or(type in ('thumbs_up', 'copy'))
            or (bool_or(type = 'purchase') and not bool_or(type = 'return'))
            or (not bool_or(type = 'return') and coalesce(
                max(case when type = 'add_to_cart' then ts end) > max(case when type = 'remove_from_cart' then ts end),
                bool_or(type = 'add_to_cart')
            )) as positive,
        bool_or(type in ('thumbs_down', 'regenerate', 'remove_from_cart', 'return')) as negative
    from actions
    where type <> 'impression' and (not $clicks_only or type = 'click')
    group by all
),
sequenced as (
    select *, lead(clicked_at) over (partition by search order by clicked_at, rank) as next_click from events
),
timed as (
    select *, coalesce(
        dwell < $short_dwell,
        -- With no dwell logged, a quick next click on the same list shows a short one.
        next_click > clicked_at and next_click < clicked_at + $short_dwell * interval 1 second,
        false
    ) as brief
    from sequenced
)
select
    search,
    rank,
    -- A cart or a copy straight from the list stands for a click.
    clicked_at is not null or positive as clicked,
    (negative or brief) and not positive as contradicted,
    dwell is not null or positive or negative or brief as followed_up,
    positive or (clicked_at is not null and case $policy
        when 'any' then true
        when 'confirmed' then coalesce(dwell >= $long_dwell, false) and not negative
        else not negative and not brief
    end) as counts
from timed
