-- One row per (user, query): whether their first search for it had a click that stood, or showed nothing.
select visitor, term, arg_min(clicked, turn) as clicked, arg_min(empty, turn) as empty
from attempts
where term is not null
group by visitor, term
