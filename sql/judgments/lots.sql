-- One row per lot of queries: the results on its distinct lists.
select lot, cast(sum(array_length(string_split(results, chr(9)))) as bigint) as cells from lists group by lot order by lot
