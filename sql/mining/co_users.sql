-- One row per pair of queries that several users share, in both orders, with the number that chance would give.
with links as (
    select least(a, b) as a, greatest(a, b) as b, count(distinct visitor) as users from successions group by all
),
both_ways as (
    from links union all select b, a, users from links
),
degrees as (
    select a as term, sum(users) as links from both_ways group by a
)
select a, b, users, own.links * other.links / (select sum(links) from degrees) as expected
from both_ways
join degrees as own on a = own.term
join degrees as other on b = other.term
where users >= 3
