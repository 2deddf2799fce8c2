-- One row per signal, from a file that already has one row per signal.
select query_id, "timestamp", user_id, type, target, value, _problem, _text
from mapped
