-- One row per usable signal, with `surplus` saying why another one stands in its place.
select day, query_id, ts, user_id, type, kind, target, value, source, cast(null as varchar) as surplus
from typed
anti join contested using (slot)
where reason is null
union all
select day, query_id, ts, user_id, type, kind, target, value, source, surplus
from contested
