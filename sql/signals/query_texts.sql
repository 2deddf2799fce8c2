-- One row per distinct query, as typed.
select distinct target as text from typed where kind = 'query' and reason is null
