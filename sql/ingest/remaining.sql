-- One row per signal in `stored` that is not an erased user's, nor an unnamed one's on such a user's search.
-- A line that did not parse is kept without its text, in which any user could be named.
select * replace (
    if(problem in ('malformed', 'line_too_long'), null, target) as target,
    if(problem in ('malformed', 'line_too_long'), null, fault) as fault
)
from stored
anti join erased on stored.user_id = erased.user_id
anti join erased as searches on stored.query_id = searches.query_id and stored.user_id is null
