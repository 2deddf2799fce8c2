-- One row per query `a` that may mean query `b`: users went from one to the other, or clicked the same documents.
-- Queries with different numbers never mean each other.
with linked as (
    select a, b from moves union select b, a from moves union select a, b from co_clicks
)
select a, b, own.query as term, other.query as target
from linked
join terms as own on a = own.term
join terms as other on b = other.term
where own.numbers = other.numbers
