-- One row per distinct page that an arm was shown, with the engine's order behind it.
select split_part(exposure, ':', 2) as arm, query, segment, results, engine_results, count(*) as searches
from searches
where day >= $since and exposure in ($prefix || 'control', $prefix || 'treatment')
    and sort is null and results <> '' and explore is null
group by all
