-- One row per distinct list of a query, segment and half of the window.
select query, segment, late, results, count(*) as searches from windowed group by all
