-- One row per query `a` that may mean query `b`: users went from one to the other, or clicked the same documents.
-- Queries with different numbers never mean each other. An acronym needs more than one user's move: `repeated`.
with linked as (
    select a, b, users from moves
    union all select b, a, users from moves
    union all select a, b, 2 from co_clicks
),
pairs as (
    select a, b, sum(users) > 1 as repeated from linked group by a, b
)
select a, b, own.query as term, other.query as target, repeated
from pairs
join terms as own on a = own.term
join terms as other on b = other.term
where own.numbers = other.numbers
    -- Each edit adds at most two letters that only one of them has.
    and (repeated or bit_count(xor(own.letters, other.letters)) <= 2 * $edits)
