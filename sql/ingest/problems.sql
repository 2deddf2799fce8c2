-- One row per problem, null included: how many stored rows have it, and an example.
select problem, count(*) as signals, max(fault) as example
from stored
group by problem
order by signals desc, problem
