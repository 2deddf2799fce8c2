-- One row per distinct page that an arm was shown, with the engine's order behind it.
select arm, query, results, engine_results, count(*) as searches
from exposed
where results <> '' and arm in ('control', 'treatment')
group by arm, query, results, engine_results
