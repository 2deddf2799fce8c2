-- One row per pair of queries that share users or clicks, in both orders: the candidates for related queries.
select
    own.query as term,
    other.query as target,
    own.users,
    other.users as target_users,
    coalesce(co_users.users, 0) as shared_users,
    coalesce(expected, 1) as expected,
    cast(coalesce(clicks, 0) as bigint) as shared_clicks,
    coalesce(cosine, 0) as cosine
from co_users
full join co_clicks using (a, b)
join terms as own on a = own.term
join terms as other on b = other.term
