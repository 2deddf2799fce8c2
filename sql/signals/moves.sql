-- One row per pair of days: a digest of the signals that leave one for the other.
select day, search_day, count(*) as signals, bit_xor(hash(query_id, ts, user_id, type, target, docs, value)) as digest
from moved
group by day, search_day
order by day, search_day
