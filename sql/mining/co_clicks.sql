-- One row per pair of queries whose users click the same documents, in both orders.
-- A query meets only the leading queries of its own leading documents, so the work is linear in queries.
with weighted as (
    -- A document that is clicked under every query says little about any.
    select term, doc_id, users,
        users * ln(1 + (select count(*) from terms) / count(*) over (partition by doc_id)) as weight
    from (from likes qualify row_number() over (partition by term order by users desc, doc_id) <= 30)
),
units as (
    select term, doc_id, users, weight / sqrt(sum(cast(weight * weight as decimal(38, 6))) over (partition by term)) as unit
    from weighted
),
leaders as (
    from units qualify row_number() over (partition by doc_id order by users desc, term) <= 15
),
alike as (
    select
        units.term as a,
        leaders.term as b,
        sum(least(units.users, leaders.users)) as clicks,
        cast(sum(cast(units.unit * leaders.unit as decimal(18, 9))) as double) as cosine
    from units
    join leaders using (doc_id)
    where units.term <> leaders.term
    group by a, b
    having clicks >= 2 and cosine >= 0.1
    qualify row_number() over (partition by a order by cosine desc, b) <= 15
)
select a, b, max(clicks) as clicks, least(max(cosine), 1) as cosine
from (from alike union all select b, a, clicks, cosine from alike)
group by a, b
