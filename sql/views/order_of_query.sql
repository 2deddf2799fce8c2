-- One row: the engine's usual list for one query.
select string_split(docs, chr(9)) as docs, pinned from orders where query = $query
