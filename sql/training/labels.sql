-- One row per judged (query, document), and per unjudged one that was shown near the top, which is a negative.
-- A large site's rarest queries would fill the memory, and have next to no evidence.
with head as (select query from orders order by searches desc, md5(query) limit $queries),
overall as (select * from judgments semi join head using (query) where segment is null),
shown as (select * from pairs semi join overall using (query)),
listed as (select query, string_split(docs, chr(9)) as docs from orders semi join head using (query) where not pinned),
placed as (select query, unnest(docs) as doc_id, generate_subscripts(docs, 1) as place from listed),
engine as (select query, doc_id, min(place) as place from placed group by all)
select
    query, doc_id, grade, overall.clicks, examines, place as engine_rank,
    shown, shown.clicks as raw_clicks, odd_shown, odd_clicks, expected, looks
from overall
full join shown using (query, doc_id)
left join engine using (query, doc_id)
where grade is not null or best_rank <= $top
order by query, doc_id
