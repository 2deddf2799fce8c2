-- One row per (acronym, expansion).
select term as acronym, target as expansion, confidence, users, target_users as expansion_users,
    shared_users as reformulations, click_overlap
from allowed
where kind = 'acronyms'
order by acronym, confidence desc, expansion
