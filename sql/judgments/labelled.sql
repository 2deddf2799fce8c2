-- One row per outside label whose query is in the snapshot, with the document's grade and its place in the
-- logged order: the engine's usual list, then the rest by their average rank.
select
    query,
    doc_id,
    label,
    grade,
    coalesce(array_position(string_split(docs, chr(9)), doc_id), 1e6 + engine_rank) as place
from labels
join orders using (query)
left join (select * from judgments where segment is null) as overall using (query, doc_id)
order by query, doc_id
