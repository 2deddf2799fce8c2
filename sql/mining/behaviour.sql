-- One row per pair in `alike`: what users did with query `a`, and how that compares with `b`.
with totals as (
    select term, count(*) as users, count(*) filter (where clicked) as clickers from first_attempts group by term
),
shares as (
    select *, sum(users) over (partition by term) as total from likes
),
-- Clicks are a query's own where they are well above what the other query's pattern would give.
own_clicks as (
    select
        a,
        b,
        sum(greatest(0, floor(own.users - (2 * own.total * coalesce(other.users / other.total, 0))
            - sqrt(own.total * coalesce(other.users / other.total, 0))))) / max(own.total) as share
    from (select a, b from alike union select b, a from alike) as pairs
    join shares as own on a = own.term
    left join shares as other on b = other.term and own.doc_id = other.doc_id
    group by a, b
),
site as (
    select sum(users) as users, sum(clickers) / sum(users) as rate from totals
)
select
    alike.* exclude (a, b),
    own.users,
    own.clickers,
    other.users as target_users,
    other.clickers as target_clickers,
    site.rate as site_rate,
    coalesce(forth.users, 0) as moved,
    coalesce(forth.clickers, 0) as moved_clickers,
    coalesce(back.users, 0) as moved_back,
    -- Some users go on to any popular query.
    coalesce(leaving.users, 0) * other.users / site.users as moved_by_chance,
    coalesce(mine.share, 1) as own_share,
    coalesce(theirs.share, 1) as target_own_share
from alike
cross join site
join totals as own on alike.a = own.term
join totals as other on alike.b = other.term
left join moves as forth on alike.a = forth.a and alike.b = forth.b
left join moves as back on alike.a = back.b and alike.b = back.a
left join (select a, sum(users) as users from moves group by a) as leaving on alike.a = leaving.a
left join own_clicks as mine on alike.a = mine.a and alike.b = mine.b
left join own_clicks as theirs on alike.a = theirs.b and alike.b = theirs.a
order by alike.a, alike.b
