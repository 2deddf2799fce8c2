-- One row per (user, query): whether their first search for it had a click that stood. One user, one vote.
select visitor, term, arg_min(clicked, turn) as clicked
from attempts
where term is not null
group by visitor, term
