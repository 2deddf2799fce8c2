-- One row per user, and one with no user for newcomers: JSON arrays of documents and their scores, best first.
select
    $version as version,
    replace(user_id, chr(0), '') as user_id,
    cast(to_json([entry.doc_id for entry in entries]) as varchar) as doc_ids,
    cast(to_json([-entry.negated for entry in entries]) as varchar) as scores
from (select user_id, list_sort(list({negated: -score, doc_id: doc_id})) as entries from affinities group by user_id)
