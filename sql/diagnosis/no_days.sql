-- No rows: the tables of a day, for a log in which no day could be built.
create view set_aside as
select null::date as day, '' as query_id, null::timestamp as ts, '' as user_id, '' as type, '' as target,
    0::double as value, '' as reason
where false;

create view actions as select day, query_id, ts, type, '' as doc_id, 0 as rank, value from set_aside;

create view searches as
select day, query_id, ts, user_id, '' as query, '' as results, '' as engine_results, '' as segment, '' as sort,
    '' as explore
from set_aside;
