-- One row per boost, for the ledger's table. Postgres cannot store a NUL character.
select $version as version, query, replace(doc_id, chr(0), '') as doc_id, boost, users from boosts
