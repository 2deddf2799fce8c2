-- One row per search of the window that can be judged, and whether it is in the later half of them.
with judged as not materialized (
    select day, query_id, ts, user_id, query, coalesce(segment, '') as segment, results,
        coalesce(nullif(engine_results, ''), results) as engine_results, explore
    from searches
    where sort is null and results <> ''
)
select *, ts > (select quantile_disc(ts, 0.5) from judged) as late from judged
