-- One row per thing known of a search beyond its query and first page. Most searches have none.
select day, query_id, case when value >= 1 and kind = 'list' then 'later ' || type else type end as type, target, 1 as signals
from marked
where surplus is null and (kind = 'context' or type = 'engine_results' or (type = 'results' and value >= 1))
union all
select day, query_id, 'whole ' || type, docs, 0 from assembled
union all
select day, query_id, 'reused', '', 0 from reused
union all
select day, query_id, 'acted', '', 0
from marked
semi join (select day, query_id from typed where type = 'search') as reported using (day, query_id)
where kind in ('action', 'feedback', 'shown')
