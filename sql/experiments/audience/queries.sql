-- One row per changed query: its searches.
select query, count(*) as searches from exposed semi join changed using (query) group by query order by query
