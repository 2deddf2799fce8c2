-- One row per day: the NDCG, by the judgments, of the lists that were shown and of the engine's own.
-- Only the order is scored: a list's ideal is the best judged documents of its query, as many as it shows.
with graded as (
    select query, doc_id, grade, row_number() over (partition by query order by grade desc, doc_id) as place
    from judgments
    where segment is null
),
ideals as (
    select query, place, sum(grade / log2(place + 1)) over (partition by query order by place) as ideal
    from graded
    where place <= $depth
),
pages as (
    select day, query, results as shown, if(engine_results = '', docs, coalesce(engine_results, results)) as engine,
        count(*) as searches
    from searches
    left join (select query, docs from orders) using (query)
    where sort is null and results <> '' and not starts_with(results, chr(9))
    group by all
),
entries as (
    select query, list, unnest(list_distinct(docs)) as doc_id, docs
    from (
        select query, list, list_slice(string_split(list, chr(9)), 1, $depth) as docs
        from (select query, shown as list from pages union select query, engine from pages)
    )
),
scored as (
    select query, list, sum(grade / log2(array_position(docs, doc_id) + 1)) as gain, count(*) as place
    from entries
    join graded using (query, doc_id)
    group by query, list
),
ndcg as (select query, list, gain / ideal as ndcg from scored join ideals using (query, place))
select
    day,
    sum(searches)::bigint as searches,
    sum(live.ndcg * searches) / sum(searches) as shown,
    sum(own.ndcg * searches) / sum(searches) as engine
from pages
join ndcg as live on pages.query = live.query and pages.shown = live.list
join ndcg as own on pages.query = own.query and pages.engine = own.list
group by day
order by day
