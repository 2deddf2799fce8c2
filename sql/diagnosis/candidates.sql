-- One row per row of the feature table whose query was searched in the window, and whether it was ever shown.
select feature_keys.position, seen.doc_id is not null as shown
from feature_keys
semi join showings using (query)
left join (select distinct query, doc_id from showings) as seen using (query, doc_id)
order by position
