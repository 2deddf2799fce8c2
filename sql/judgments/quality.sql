-- One row per day: the NDCG, by the judgments, of the lists that were shown and of the engine's own.
-- Only the order is scored: a list's ideal is the best judged documents of its query, as many as it shows.
with graded as not materialized (
    select digest(query) as topic, hash(digest(query), digest(doc_id)) as pair, grade from judgments where segment is null
),
ideals as (
    select topic, [
        list_sum([best[place] / log2(place + 1) for place in range(1, size + 1)]) for size in range(1, len(best) + 1)
    ] as ideal
    from (select topic, max(grade, $depth) as best from graded group by topic)
),
pages as not materialized (
    select day, query, results as shown, if(engine_results = '', docs, coalesce(engine_results, results)) as engine
    from searches
    left join (select query, docs from orders) using (query)
    where sort is null and results <> '' and not starts_with(results, chr(9))
),
entries as (
    select hash(digest(query), digest(list)) as page, query, unnest(docs) as doc_id, unnest(range(1, len(docs) + 1)) as rank, docs
    from (
        select query, list, list_slice(string_split(list, chr(9)), 1, $depth) as docs
        from (select distinct query, unnest(if(shown = engine, [shown], [shown, engine])) as list from pages)
    )
),
scored as (
    select page, topic, sum(grade / log2(rank + 1)) as gain, count(*) as size
    from (select page, hash(digest(query), digest(doc_id)) as pair, rank from entries where array_position(docs, doc_id) = rank)
    join graded using (pair)
    group by page, topic
),
ndcg as (select page, gain / ideal[size] as ndcg from scored join ideals using (topic))
select day, count(*) as searches, avg(live.ndcg) as shown, avg(own.ndcg) as engine
from pages
join ndcg as live on hash(digest(query), digest(shown)) = live.page
join ndcg as own on hash(digest(query), digest(engine)) = own.page
group by day
order by day
