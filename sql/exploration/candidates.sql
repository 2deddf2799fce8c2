-- One row per (query, document) with features, in their order: its judgment, and whether the engine usually lists it.
select
    position, query, doc_id, grade, variance, coalesce(examines, 0) as examines, queries.searches,
    array_contains(string_split(docs, chr(9)), doc_id) as listed
from feature_keys
join queries using (query)
join orders using (query)
left join (select * from judgments where segment is null) as overall using (query, doc_id)
order by position
