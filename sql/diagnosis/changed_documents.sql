-- One row: the documents shown in the window, and those that the catalog says changed after its first search.
with documents as (
    select doc_id, sum(shown) as shown, arg_max(query, (shown, query)) as query from showings group by doc_id
),
changed as (
    select doc_id, max(changed_at) as changed_at
    from listed
    where changed_at > (select min(ts) from windowed) and changed_at::date <= (select max(day) from searches)
    group by doc_id
)
select
    count(*) as documents,
    count(changed_at) as changed,
    coalesce(min_by({subject: query, note: format('{} changed on {}', doc_id, changed_at::date)}, (-shown, doc_id), $examples)
        filter (where changed_at is not null), []) as examples
from documents
left join changed using (doc_id)
