-- One row per day, measure and reason. What was read, used and set aside are each counted from their own rows.
with responses as (
    select * from (values ('click'), ('thumbs_up'), ('thumbs_down'), ('copy'), ('regenerate')) as responses (type)
)
select day, 'read' as measure, cast(null as varchar) as reason, count(*) as n from typed group by day
union all
select day, 'used', null, sum(signals) from searches group by day
union all
select day, 'used', null, count(*) from placed where reason is null group by day
union all
select day, 'set_aside', reason, count(*) from set_aside group by day, reason
union all
select day, 'searches', case when results is null then 'no_list' when results = '' then 'empty_list' end, count(*)
from searches
group by all
union all
select day, 'exposures', split_part(exposure, ':', 1), count(*)
from searches
where sort is null and regexp_matches(exposure, '^e[0-9]{1,6}:')
group by all
union all
select day, 'held_back', null, count(*) from searches where holdback is not null group by day
union all
select day, 'explorable', null, count(*) from searches where starts_with(query_id, 'cl') and length(query_id) = 34 group by day
union all
select day, 'explored', null, count(*) from searches where explore is not null group by day
union all
select day, 'ids', reason, count(*) from rejected group by day, reason
union all
select day, 'responses', null, count(*) from placed semi join responses using (type) where reason is null group by day
union all
select day, 'responses', reason, count(*) from set_aside semi join responses using (type) group by day, reason
