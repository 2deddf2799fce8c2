-- One row per judged or shown (query, document). A result shown and never examined is a negative.
with shown as (
    select query, unnest(list_distinct(string_split(docs, chr(9)))) as doc_id
    from orders
    where query in (select query from judgments)
)
select query, doc_id, grade, examines
from (select * from judgments where segment is null) as overall
full join (select * from shown where doc_id <> '') as shown using (query, doc_id)
order by query, doc_id
