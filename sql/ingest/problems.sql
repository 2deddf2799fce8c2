-- One row per problem, null included: how many stored rows have it, and an example.
-- Rows with no time at all are understood, and are for `diagnose` to speak of.
select if(problem = 'bad_timestamp' and fault is null, null, problem) as problem, count(*) as signals, max(fault) as example
from stored
group by 1
order by signals desc, problem
