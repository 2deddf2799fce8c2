-- One row per page that the champion served. Its order before pins is not known.
select '' as lot, query, coalesce(segment, '') as segment, results, '' as engine_results, count(*) as recency, count(*) as searches
from searches
where sort is null and results <> '' and explore is null and holdback is null and coalesce(exposure, '') not like '%:treatment'
group by all
