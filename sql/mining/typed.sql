-- One row per distinct query that may be shown to others: it looks like no email address, phone or card number.
-- `users` have ids. `searchers` adds one for each search without an id, which may be the same person again.
select
    query,
    count(distinct user_id) as users,
    users + count(*) filter (where user_id is null) as searchers,
    count(*) as searches
from searches
group by query
having length(query) <= 200 and not regexp_matches(
    query,
    '\S(@|%40)\S|@ ?\S+ ?\. ?\pL|[ (\[]at[ )\]]+\S+([ (\[]+dot[ )\]]+\pL|\.(com|net|org)\b)|(\p{Nd}[\pP\pZ+−]{0,3}){7}'
)
