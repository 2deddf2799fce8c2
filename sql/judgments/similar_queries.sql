-- The three queries of the snapshot that are spelled most like one that is not in it.
select query from orders order by jaro_winkler_similarity(query, $query) desc, searches desc, query limit 3
