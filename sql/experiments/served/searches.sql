-- One row per search that got the champion's page. Its order before pins is not known.
select day, query, segment, sort, results, '' as engine_results
from logged
where explore is null and holdback is null and coalesce(exposure, '') not like '%:treatment'
