-- One row per type that the settings do not map, for the most frequent.
select type as subject, format('{:,} signals of a type that is not mapped', count(*)) as note
from set_aside
where reason = 'unknown_type'
group by type
order by count(*) desc, type
limit $examples
