-- One row for each of the best candidates that exploration showed, and that now beat their query's usual first result.
with overall as (
    select * from judgments where segment is null
),
usual as (
    select query, max(grade) as best, max(grade) filter (where doc_id = split_part(docs, chr(9), 1)) as first
    from overall
    join orders using (query)
    where array_contains(string_split(docs, chr(9)), doc_id)
    group by query
)
select query, doc_id, grade, best, count(*) over () as finds
from explored
join queries using (query)
join overall using (query, doc_id)
join usual using (query)
where clicks > 0 and grade > first
order by grade - best desc, query, doc_id
limit 20
