-- One row per user who liked a document, numbered in an order that is fixed and says nothing of them.
select user_id, row_number() over (order by md5(user_id), user_id) - 1 as "user"
from interests
group by user_id
having max(strength) > 0
order by "user"
