-- One row per (new document, used document that it was listed with). New means shown lately, and never used.
with lists as (
    select row_number() over () as list, string_split(results, chr(9))[:20] as docs, count(*) as showings
    from searches
    where day >= $since and results <> ''
    group by results
),
shown as (
    select list, showings, doc_id, doc
    from (select list, showings, unnest(docs) as doc_id from lists)
    left join used using (doc_id)
    where doc_id <> ''
),
unused as (
    select doc_id from shown where doc is null group by doc_id order by sum(showings) desc, doc_id limit $most
)
select own.doc_id, other.doc, cast(sum(own.showings) as double) as showings
from (from shown semi join unused using (doc_id)) as own
join shown as other on own.list = other.list and other.doc is not null
group by own.doc_id, other.doc
order by own.doc_id, other.doc
