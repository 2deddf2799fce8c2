-- One row per search. Lists are ids joined by tabs; `signals` counts the rows that went into it, actions apart.
select day, query_id, ts, user_id, query, results, engine_results, segment, sort, exposure, explore, holdback, signals
from joined
anti join rejected using (day, query_id)
