-- One row per distinct page that an arm was shown, with the engine's order behind it.
select arm, query, segment, results, engine_results, count(*) as searches
from exposed
where results <> '' and explore is null and arm in ('control', 'treatment')
group by arm, query, segment, results, engine_results
