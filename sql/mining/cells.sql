-- One row per cell of the matrix of users by documents.
select "user", doc, strength, first, last
from interests
join users using (user_id)
join used using (doc_id)
order by "user", doc
