-- One row per pair in `alike`: what users did with query `a`, and how that compares with `b`.
with totals as (
    select term, count(*) as users, count(*) filter (where clicked) as clickers, avg(cast(empty as int)) as empty
    from first_attempts
    group by term
),
shares as (
    select *, sum(users) over (partition by term) as total from likes
),
pairs as (
    select a, b from alike union select b, a from alike
),
shown as (
    select distinct term, unnest(string_split(results, chr(9))) as doc_id
    from (select distinct term, results from searches join terms using (query) where term in (select a from pairs))
),
compared as (
    select
        a,
        b,
        own.users,
        own.total,
        shown.term is not null and other_total is not null as comparable,
        own.total * coalesce(other.users, 0) / other_total as expected,
        -- Of the difference from `expected`, were both queries' clicks drawn alike.
        own.total * (own.users + coalesce(other.users, 0)) / other_total as variance
    from pairs
    join shares as own on a = own.term
    left join (select distinct term, total as other_total from shares) as others on b = others.term
    left join shares as other on b = other.term and own.doc_id = other.doc_id
    left join shown on b = shown.term and own.doc_id = shown.doc_id
),
-- Clicks are a query's own on a document that the other does not show, or whose users clearly want it less.
own_clicks as (
    select a, b, sum(case
        when not comparable then users
        when users > 2 * expected and users - expected > 1.5 * sqrt(variance) then round(users - expected)
        else 0
    end) / max(total) as share
    from compared
    group by a, b
),
site as (
    select sum(users) as users, sum(clickers) / sum(users) as rate from totals
)
select
    alike.* exclude (a, b),
    own.users,
    own.clickers,
    own.empty as empty_share,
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
