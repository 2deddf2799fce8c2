-- One row per (query, related query).
select term as query, target as related, score, confidence, users, target_users as related_users, shared_users, click_overlap
from allowed
where kind = 'related'
order by query, score desc, related
