-- One row per search, those of bots included.
select day, query_id, user_id, query, results, false as bot from searches
union all
select day, query_id, user_id, query, results, true from rejected_searches where reason = 'bot'
