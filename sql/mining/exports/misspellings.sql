-- One row per misspelt query.
select term as misspelling, target as correction, confidence, users, target_users as correction_users,
    shared_users as reformulations, click_overlap
from allowed
where kind = 'misspellings'
order by misspelling
