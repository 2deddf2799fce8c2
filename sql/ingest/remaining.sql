-- One row per signal in `stored` that is not erased. A row without a readable time may have its cells out of
-- place, and any user could be named in it, so it is kept without its text.
select * replace (
    if(ts is null, null, query_id) as query_id,
    if(ts is null, null, type) as type,
    if(ts is null, null, target) as target,
    if(ts is null, null, fault) as fault
)
from stored
anti join erased
    on stored.query_id is not distinct from erased.query_id
    and stored.ts is not distinct from erased.ts
    and stored.user_id is not distinct from erased.user_id
